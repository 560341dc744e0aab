#pragma once
// What people do to campaigns, and how one ends. Each function works inside the caller's
// transaction, and throws InputError before it has changed anything.
#include "orchestrator/fleet/campaigns/decisions.hpp"
#include "orchestrator/fleet/campaigns/spec.hpp"
#include "platform/json.hpp"

namespace requal::campaigns {

void expect_none_open(Transaction& transaction, const std::string& series);
// These take a spec that was checked. A campaign whose series has an open one is refused.
Campaign start_campaign(Transaction& transaction, const CampaignSpec& spec, int64_t now_ms);
CampaignSchedule set_schedule(Transaction& transaction, CampaignSchedule schedule, int64_t now_ms);
void remove_schedule(Transaction& transaction, const std::string& name);
void start_those_due(Transaction& transaction, int64_t now_ms);

// With its digest so far.
Campaign shown(Transaction& transaction, int64_t id);
// For a list: of its digest, only the counts stay.
void abridge(Campaign& campaign);
// "3 passed, 1 failed, 0 marginal, 2 not reached"
std::string summary_of(const Tally& counts);

BOOST_DEFINE_ENUM_CLASS(Verb, pause, resume, cancel, undo)

// Whether it may be done to a campaign in that state; empty if so.
std::string why_not(const Campaign& campaign, Verb verb);
Campaign steer(Transaction& transaction, int64_t id, Verb verb, const std::string& reason,
               int64_t now_ms);

// Takes one that is being voided as far as it can go with no server, and shows it.
Campaign void_the_rest(Transaction& transaction, int64_t id, int64_t now_ms);

// The next few take a campaign that is stored, and store what they change of it.
void open_breaker(Transaction& transaction, Campaign& campaign, const std::string& why);
// Pauses it for something that no host is to blame for.
void halt(Transaction& transaction, Campaign& campaign, const std::string& why);
// After a turn. If that has added to the streak, its tickets wait `wait_ms` past the breaker's
// window; those of hosts that are in it no more wait out the window alone.
void follow_streak(Transaction& transaction, const Campaign& campaign, const Streak& before,
                   int64_t wait_ms, int64_t now_ms);
// Keeps its tickets from the trackers until further notice, if they have not gone yet.
void withhold_tickets(Transaction& transaction, const Campaign& campaign, int64_t now_ms);
// Ends one that has no turn under way, giving `reason` to the members that still wait.
void finish(Transaction& transaction, Campaign& campaign, const std::string& reason,
            int64_t now_ms);
// Takes one that is being cancelled or voided a step on. False if that must wait for its runs.
bool wind_up(Transaction& transaction, Campaign& campaign, int64_t now_ms);
void tell(Transaction& transaction, const std::string& type, const std::string& text,
          json::object data, const std::string& host = "");

}  // namespace requal::campaigns
