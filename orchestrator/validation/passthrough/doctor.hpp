#pragma once
// What in a host's own set-up would stop a test VM, or make it slow.
#include "harness/profile.hpp"
#include "orchestrator/validation/passthrough/snapshot.hpp"
#include "orchestrator/validation/passthrough/trouble.hpp"
#include "orchestrator/validation/vm/topology.hpp"

namespace requal {

// `wanted` are the parts that the VM should get, whether or not they may be taken.
Troubles examine_setup(const Parts& wanted, const Topology& topology, const VmSettings& vm,
                       const HostFacts& facts, const Snapshot& files);

}  // namespace requal
