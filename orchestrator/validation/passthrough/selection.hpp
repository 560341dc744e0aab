#pragma once
// The safety rules: which of a host's devices may be taken from it.
#include "orchestrator/store/records.hpp"
#include "orchestrator/validation/passthrough/snapshot.hpp"
#include "orchestrator/validation/passthrough/trouble.hpp"
#include "orchestrator/validation/vm/topology.hpp"

namespace requal {

struct Selection {
  std::vector<PassedDevice> devices;
  Troubles troubles;  // one for each wanted part that is not among them
};

Selection select_devices(const Host& host, const Parts& wanted, const HostFacts& facts,
                         const Snapshot& files, int64_t now_ms);

}  // namespace requal
