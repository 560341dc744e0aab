#pragma once
// Takes campaigns on, by the decisions and inside the caller's transaction. All that it knows is in
// the store, so any server may make the next call.
#include <functional>

#include "orchestrator/fleet/campaigns/planner.hpp"
#include "orchestrator/fleet/fabric/fresh_scan.hpp"
#include "orchestrator/remediation/state.hpp"

namespace requal::campaigns {

struct Forecast {
  const remediation::State& engine;
  // Null until needs_of() has been asked, outside any transaction.
  std::function<const Needs*(const Campaign&, const HostSlot&)> needs;
  int most_turns = 0;  // under way at once, of all campaigns
  int64_t now_ms = 0;
  Strings job_clusters;  // those whose nodes are validated by jobs
  fabric::HasTriedScan has_tried_scan;
};

// Empty unless the host's record, the engine or the queue rules it out.
std::string why_out(Transaction& transaction, const Forecast& outlook, const CampaignSpec& spec,
                    const HostSlot& slot);

// One bounded step of each open campaign. Each turn that it begins is a request in the queue.
// Returns whether there is more to do at once.
bool advance(Transaction& transaction, const Forecast& outlook);

}  // namespace requal::campaigns
