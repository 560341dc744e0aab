#pragma once
#include "harness/run_folder.hpp"
#include "orchestrator/store/store.hpp"
#include "orchestrator/validation/order.hpp"
#include "orchestrator/validation/settlement.hpp"

namespace requal {

struct Conclusion {
  HostState host_state = HostState::unverified;
  std::string reason;  // for that state
  std::optional<int64_t> ticket;
};

// Applies a run's verdict to its host, which must be back in the state that it had before. The
// caller saves `run`, in the same transaction, so a death at any point files no ticket twice.
Conclusion conclude_run(Transaction& transaction, Run& run, const Order& order,
                        const JudgedRun& judged);

// The host's state and its ticket, with the run of `order` as their cause.
Conclusion store_settlement(Transaction& transaction, Settlement settlement, const Order& order,
                            Verdict verdict);

}  // namespace requal
