#pragma once
// What a campaign makes of its hosts and their results, as pure functions. A turn is all that is
// done for one member at one go: a run, and any others that it takes to place the blame.
#include <functional>

#include "orchestrator/store/campaign_records.hpp"

namespace requal::campaigns {

struct Suspicion {
  int critical_alerts = 0;
  int warnings = 0;
  bool was_marginal = false;
};

Lookback lookback_for(const CampaignSpec& spec, int64_t now_ms);
// Lower goes first. Each ground for suspicion counts as so many days of staleness.
int64_t place_in_line(const CandidateRow& host, const Suspicion& suspicion, int64_t now_ms);
bool is_known_good(const CandidateRow& host, const Suspicion& suspicion);
// Empty unless the host's own record rules it out.
std::string why_not_idle(const CampaignSpec& spec, const HostSlot& slot);

bool starts_runs(const Campaign& campaign, int64_t now_ms);

struct TurnResult {
  enum class Kind {
    judged,
    yielded,   // to a tenant, or to the campaign's own pause or end
    set_back,  // it got no run, and may later
    gave_way,  // its node stayed busy while other hosts waited
    given_up,
    halted,  // no host can run until a person has acted
  };
  Kind kind = Kind::judged;
  std::string reason;
  Verdict verdict = Verdict::inconclusive;
  bool is_marginal = false;
  Strings signs;  // of what went wrong, without the host's own particulars
  std::optional<int64_t> ticket;
  std::string run;
  std::string peer;
  bool left_the_pool = false;  // it was available before the campaign, and is unverified
  Strings peer_failures;       // the checks that have evidence against `peer`
  Strings hosts;               // of all its runs
  std::vector<DigestLine> failed_peers;
};

// A fabric campaign's first pairing of a host settles nothing unless it is sound.
bool is_first_pairing(const CampaignSpec& spec, const Member& member);
Member after_turn(const CampaignSpec& spec, Member member, const TurnResult& result,
                  int64_t now_ms);
// Of a member that showed a fault, or left the pool, in the turn of another.
Member after_unfit_service(Member peer, const std::string& reason);
// What `subject`'s first pairing means for the member at its other end.
Member after_pairing(Member partner, const Member& subject, const TurnResult& result);

using HostsInRack = std::function<size_t(const std::string& rack)>;  // of a campaign's members

// Rule 24. Counts the turn of `member`, as it stood before, also while the breaker is open. Returns
// why it must be open, or nothing.
std::string count_towards_breaker(Campaign& campaign, const Member& member, const std::string& rack,
                                  const TurnResult& result, const HostsInRack& hosts_in,
                                  int64_t now_ms);

// The hosts that have gone wrong alike with no other result since, and when.
using Streak = std::map<std::string, int64_t>;
Streak streak_of(const Campaign& campaign);
// How long their tickets wait for the next result, after a turn that took so long.
int64_t wait_for_next_result_ms(int64_t turn_ms);

// How many more hosts a trial of an image starts on.
int64_t trial_turns_left(const Campaign& trial, const Tally& counts);
// Empty if the image has passed.
std::string why_trial_fails(const Campaign& trial, const Tally& counts);

struct Occasion {
  bool is_missed = false;  // its window closed while no server ran
  int64_t closes_ms = 0;
  int64_t next_ms = 0;
};

// Of a schedule that is due. However many times it has come since, this is one.
Occasion occasion_of(const CampaignSchedule& schedule, int64_t now_ms);

int64_t ms_of(double seconds);
int64_t count_of(const Tally& counts, MemberState state);

}  // namespace requal::campaigns
