#pragma once
// Starts the groups of a round as the budget has room, and ends those that have broken up.
#include "orchestrator/fleet/campaigns/progress.hpp"
#include "orchestrator/store/group_records.hpp"

namespace requal::campaigns {

// Returns whether anything changed.
bool tend_groups(Transaction& transaction, const Forecast& outlook, const Campaign& campaign,
                 const Strings& hosts, std::vector<Group> open);

// Whether the member may be in further groups.
inline bool takes_part(const Member& member) { return member.state <= MemberState::running; }

}  // namespace requal::campaigns
