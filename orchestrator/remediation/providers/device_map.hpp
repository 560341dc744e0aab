#pragma once
// Which devices of a new host take the place of those that a node had.
#include "orchestrator/store/records.hpp"
#include "orchestrator/validation/passthrough/snapshot.hpp"

namespace requal::providers {

// The new PCI address by the old. The third GPU of one host, counted by address, becomes the third
// of the other. Throws remediation::PermanentError if one has no match, or the rules by which a
// device is taken from a host refuse its match.
std::map<std::string, std::string> map_devices(const Strings& addresses, const Host& source,
                                               const Host& target, const HostFacts& target_facts,
                                               const Snapshot& target_files);

}  // namespace requal::providers
