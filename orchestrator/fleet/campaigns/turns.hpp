#pragma once
// One member's turn: what it runs, whether there is room for each run, and how it ends.
#include "orchestrator/fleet/campaigns/planner.hpp"
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/validation/launch.hpp"

namespace requal::campaigns {

// For a scheduler to start a job.
inline constexpr int64_t kTimeToPlaceMs = kHourMs;

// These take the turns of all campaigns. A lease that nobody drives will not come back by itself,
// unless it is of a turn.
bool is_driven(Transaction& transaction, const std::vector<Member>& turns, const std::string& host);
// With every host that is under test, whoever started its run.
Budget budget_for(Transaction& transaction, const CampaignSpec& spec, const Strings& pools,
                  const std::vector<Member>& turns, int64_t now_ms);

// The same, with the hosts that turns keep and have not leased yet.
Budget budget_with_turns(Transaction& transaction, const Campaign& campaign,
                         const std::vector<Member>& turns, int64_t now_ms);

// Whether no other turn may take the host.
bool keeps(const Member& turn, const std::string& host);
Trust trust_in(CampaignBook& book, int64_t campaign, const std::string& host);

Needs needs_of(const Site& site, const CampaignSpec& spec, const std::string& host);
// What the queue is asked for when the member's turn begins.
ValidationRequest request_for(const Campaign& campaign, const Member& member, const Needs& needs);
// The queue's open request for that turn.
std::optional<ValidationRequest> request_of(Transaction& transaction, const Member& turn);

// What a RunAdmission answers for the turn of `member`.
bool may_serve(Transaction& transaction, const Member& member, const std::string& peer,
               int64_t now_ms);
bool admit(Transaction& transaction, const Member& member, const RunHeader& run, int64_t now_ms);

TurnResult result_of(Transaction& transaction, const Qualification& qualification);
// Counts the turn of `member`, as it stood before, and stores the campaign.
void heed_breaker(Transaction& transaction, Campaign& campaign, const Member& member,
                  const TurnResult& result, int64_t now_ms);
// Changes nothing if that turn has ended already.
void end_turn(Transaction& transaction, const Member& member, const TurnResult& result,
              int64_t now_ms);

}  // namespace requal::campaigns
