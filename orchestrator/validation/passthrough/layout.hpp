#pragma once
// Shapes a test VM like its host, so that sound parts reach their speeds.
#include "harness/profile.hpp"
#include "orchestrator/validation/passthrough/snapshot.hpp"
#include "orchestrator/validation/vm/topology.hpp"

namespace requal {

Topology lay_out(const std::vector<PassedDevice>& devices, const VmSettings& vm,
                 const HostFacts& facts, const Snapshot& files);

// The same tree for NCCL, with the links' real speeds. Empty for a VM with no GPU.
std::string nccl_topology(const Topology& topology, const HostFacts& facts);

}  // namespace requal
