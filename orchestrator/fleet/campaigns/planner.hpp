#pragma once
// Which hosts get a turn now, and with which peers, as a pure function.
#include <set>

#include "orchestrator/fleet/campaigns/decisions.hpp"

namespace requal::campaigns {

enum class Shortage { none, caps, reserve };

// The caps and the reserve, against the hosts that are taken.
class Budget {
 public:
  // `idle` gives each pool's available hosts that have no lease.
  Budget(CampaignSpec spec, std::map<std::string, int> idle)
      : spec_(std::move(spec)), idle_(std::move(idle)) {}

  // To take one twice changes nothing. One that is under a run has the state from before it.
  void take(const HostSlot& slot);
  void take_power_steps() { ++power_steps_; }

  [[nodiscard]] bool is_taken(const std::string& host) const { return taken_.contains(host); }
  [[nodiscard]] Shortage shortage(const std::vector<HostSlot>& slots) const;
  [[nodiscard]] bool allows_power_steps() const { return power_steps_ < spec_.power_steps; }
  // Whether some host of its pool or rack will be given back.
  [[nodiscard]] bool is_busy_around(const HostSlot& slot) const;
  // Whether a host of its pool and profile that has passed will be given back.
  [[nodiscard]] bool has_taken_a_peer_for(const HostSlot& slot) const;
  [[nodiscard]] bool is_full(const std::string& pool) const;
  [[nodiscard]] Strings full_racks() const;

 private:
  CampaignSpec spec_;
  std::map<std::string, int> idle_;
  std::map<std::string, int> in_pool_;
  std::map<std::string, int> in_rack_;
  std::set<std::string> taken_;
  std::set<std::pair<std::string, std::string>> kinds_lent_;  // pools and profiles
  int power_steps_ = 0;
};

// What a member that owes its whole plan runs instead, where the campaign's own frees no host.
struct PoolPlanNeeds {
  Strings peer_checks;
  bool steps_power = false;
  bool lacks_own_checks = false;  // some of the campaign's
};

// What the plan asks of hosts of one pool and profile.
struct Needs {
  Strings peer_checks;
  bool steps_power = false;
  std::string error;  // why it cannot run there
  std::optional<PoolPlanNeeds> pool_plan;
  Criteria criteria;  // for groups
};

struct Candidate {
  Member member;
  HostSlot slot;
  Needs needs;

  // Null if its next turn is of the campaign's own plan.
  [[nodiscard]] const PoolPlanNeeds* pool_plan() const {
    return member.owes_whole_plan && needs.pool_plan ? &*needs.pool_plan : nullptr;
  }
  [[nodiscard]] bool takes_a_peer() const {
    return !(pool_plan() != nullptr ? pool_plan()->peer_checks : needs.peer_checks).empty();
  }
};

// How far a fabric campaign trusts a host as the other end.
enum class Trust { sound, unknown, suspect };

struct Partner {
  HostSlot slot;
  Trust trust = Trust::unknown;
};

// `line` holds waiting members that are idle, in order. Returns those that change: at most
// `most_turns` that are now running, and those that will never get a turn.
std::vector<Member> plan_turns(const CampaignSpec& spec, const std::vector<Candidate>& line,
                               const std::vector<Partner>& partners, Budget budget, int most_turns,
                               int64_t now_ms);

}  // namespace requal::campaigns
