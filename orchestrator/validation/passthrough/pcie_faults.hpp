#pragma once
// What the host's side sees go wrong with a device that a VM has.
#include <map>

#include "orchestrator/validation/passthrough/snapshot.hpp"
#include "results/record.hpp"

namespace requal {

// By address, for each part that the guest gets: its own, and those of the port above it. The
// uncorrectable ones that are not fatal follow, under the address and a "+".
using FatalErrors = std::map<std::string, double>;

FatalErrors count_fatal_errors(const Parts& parts, const HostFacts& facts, const Snapshot& files);

// Against each part that has left the bus, or has had a fatal error since `before`. Any
// uncorrectable error makes QEMU pause its VM, and counts if it has.
std::vector<Diagnosis> find_pcie_faults(const Parts& parts, const FatalErrors& before,
                                        const HostFacts& facts, const Snapshot& files,
                                        bool is_paused);

}  // namespace requal
