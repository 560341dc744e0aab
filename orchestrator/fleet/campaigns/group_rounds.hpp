#pragma once
// A campaign over groups: round after round, until the planner has no more to ask.
#include "orchestrator/fleet/campaigns/progress.hpp"
#include "orchestrator/validation/runner.hpp"

namespace requal::campaigns {

// The checks that a campaign over groups runs, of those that its spec leaves. Throws InputError.
Strings group_checks(const CampaignSpec& spec);

// One step of an enrolled campaign, inside the caller's transaction. Returns whether more is due.
bool step_groups(Transaction& transaction, const Forecast& outlook, Campaign& campaign);

// Takes in what came of one member's request.
void end_seat(Transaction& transaction, const ValidationRequest& request,
              const queue::Outcome& outcome);

}  // namespace requal::campaigns
