#pragma once
// Finds the hosts in a campaign's scope, and puts them in line.
#include <functional>

#include "orchestrator/fleet/campaigns/decisions.hpp"
#include "orchestrator/remediation/state.hpp"

namespace requal::campaigns {

// The next few, inside the caller's transaction. False if it must wait to hear of a cluster's
// nodes.
bool enrol_some(Transaction& transaction, const remediation::State& engine, Campaign& campaign,
                int64_t now_ms);

// Empty unless the host seems to be this machine, and is a node of one of `job_clusters`. A VM's
// run would then judge it by this machine's parts.
std::string why_only_a_job_validates(Transaction& transaction, const remediation::State& engine,
                                     const Strings& job_clusters, const std::string& host);
// Empty unless the engine or the queue has the host.
std::string why_engine_has(Transaction& transaction, const remediation::State& engine,
                           const Strings& job_clusters, const CampaignSpec& spec,
                           const std::string& host, int64_t now_ms);

struct Preview {
  int64_t size = 0;
  bool is_cut_short = false;  // there are more hosts in scope than were looked at
  Strings first;              // in line
  Tally not_idle;             // by reason
};
BOOST_DESCRIBE_STRUCT(Preview, (), (size, is_cut_short, first, not_idle))

// Calls its argument while the engine's state holds still.
using EngineReader = std::function<void(const std::function<void(const remediation::State&)>&)>;

// What a campaign would find now. Changes nothing.
Preview preview(Transaction& transaction, const EngineReader& read_engine, const CampaignSpec& spec,
                int64_t now_ms, const Strings& job_clusters);

}  // namespace requal::campaigns
