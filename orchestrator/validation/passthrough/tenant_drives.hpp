#pragma once
#include "orchestrator/validation/passthrough/snapshot.hpp"
#include "results/part.hpp"

namespace requal {

// The positions of the drives that a domain has whole: as PCI devices, or by every namespace.
Strings drives_of_domain(const std::string& xml, const Parts& parts, const Snapshot& files);

}  // namespace requal
