#pragma once
// Reads a real host, and plans its test VM. Changes nothing.
#include "harness/job.hpp"
#include "orchestrator/store/records.hpp"
#include "orchestrator/validation/passthrough/pcie_faults.hpp"
#include "orchestrator/validation/passthrough/trouble.hpp"
#include "orchestrator/validation/vm/topology.hpp"

namespace requal {

// As the host's own side sees them, with nothing of how a check would get at them.
Parts parts_in(const Snapshot& files);

struct Survey {
  Parts parts;  // each that the guest will get has the `address` that it will have there
  Topology topology;
  std::string nccl_topology;
  Troubles troubles;
  FatalErrors fatal_errors;
  std::vector<DriveGrant> drive_grants;
  Strings sets_to_stop;
};

Survey plan_passthrough(Host host, const Criteria& criteria, const VmSettings& vm,
                        const HostFacts& facts, const Snapshot& files);

}  // namespace requal
