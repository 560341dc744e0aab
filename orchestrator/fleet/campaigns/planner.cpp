#include "orchestrator/fleet/campaigns/planner.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace requal::campaigns {
namespace {

using Kind = TurnResult::Kind;

int count_in(const std::map<std::string, int>& counts, const std::string& key) {
  const auto found = counts.find(key);
  return found != counts.end() ? found->second : 0;
}

bool is_allocatable(const HostSlot& slot) {
  return slot.state == HostState::available && !slot.is_leased && !slot.is_held &&
         !slot.is_recalled;
}

class Planner {
 public:
  Planner(const CampaignSpec& spec, const std::vector<Candidate>& line,
          const std::vector<Partner>& partners, Budget budget, int64_t now_ms)
      : spec_(spec),
        line_(line),
        partners_(partners),
        budget_(std::move(budget)),
        now_ms_(now_ms) {}

  std::vector<Member> plan(int most_turns) {
    // Only where no host is on its way back does one make do with less, or give up.
    for (const bool makes_do : {false, true}) {
      for (size_t at = 0; at < line_.size() && turns_ < most_turns; ++at) {
        const HostSlot& slot = line_[at].slot;
        if (!budget_.is_taken(slot.name) && !(makes_do && budget_.is_busy_around(slot))) {
          consider(at, makes_do);
        }
      }
    }
    return std::move(changed_);
  }

 private:
  [[nodiscard]] bool is_fabric() const { return spec_.kind == CampaignKind::fabric; }
  [[nodiscard]] bool steps_power(const Candidate& it) const {
    return it.pool_plan() != nullptr ? it.pool_plan()->steps_power
                                     : it.needs.steps_power && !is_fabric();
  }
  [[nodiscard]] bool is_free_for(const HostSlot& slot, const HostSlot& other) const {
    return other.name != slot.name && other.pool == slot.pool && other.profile == slot.profile &&
           !budget_.is_taken(other.name);
  }
  [[nodiscard]] bool fits(const HostSlot& slot, const HostSlot& other) const {
    return is_free_for(slot, other) && budget_.shortage({slot, other}) == Shortage::none;
  }

  void consider(size_t at, bool makes_do) {
    const Candidate& it = line_[at];
    const Shortage shortage = budget_.shortage({it.slot});
    if (shortage == Shortage::reserve && makes_do) {
      give_up(it, fmt::format("its pool keeps a reserve of {}", spec_.reserve));
    } else if (shortage != Shortage::none || (steps_power(it) && !budget_.allows_power_steps())) {
      return;
    } else if (is_fabric() && it.takes_a_peer()) {
      pair(at, makes_do);
    } else {
      validate(it, makes_do);
    }
  }

  // As `qualify` has it: those on the same switches, and last those with a fault on a link.
  [[nodiscard]] std::vector<Partner> nearest_first(const HostSlot& slot) const {
    std::vector<Partner> partners = partners_;
    std::ranges::stable_sort(partners, {}, [&](const Partner& each) {
      return std::pair(each.slot.has_link_fault, each.slot.leaves != slot.leaves);
    });
    return partners;
  }

  // As `qualify` has it, a peer has passed, unless the host must have one.
  void validate(const Candidate& it, bool makes_do) {
    if (!it.takes_a_peer() || spec_.no_peer) {
      start(it, {});
      return;
    }
    bool expects_one = it.slot.state == HostState::available || it.slot.owes_a_peer ||
                       budget_.has_taken_a_peer_for(it.slot);
    for (const Partner& partner : nearest_first(it.slot)) {
      if (is_free_for(it.slot, partner.slot) &&
          (partner.slot.state == HostState::available || it.slot.owes_a_peer)) {
        const Shortage shortage = budget_.shortage({it.slot, partner.slot});
        if (shortage == Shortage::none) {
          start(it, {partner.slot});
          return;
        }
        expects_one = expects_one || shortage == Shortage::caps;
      }
    }
    if (!expects_one || makes_do) {
      start(it, {});
    }
  }

  // A suspect gets two others: if it fails with the first, the second shows whose fault that is.
  // That pairs each two of the three in turn, so each two must fit the budget.
  void pair(size_t at, bool makes_do) {
    const Candidate& it = line_[at];
    const bool is_first = is_first_pairing(spec_, it.member);
    for (size_t other = at + 1; is_first && other < line_.size(); ++other) {
      if (is_first_pairing(spec_, line_[other].member) && fits(it.slot, line_[other].slot)) {
        start(it, {line_[other].slot});
        return;
      }
    }
    const size_t wanted = is_first ? 1 : 2;
    const std::vector<HostSlot> others = most_trusted(it, wanted, makes_do);
    if (others.size() == wanted || (makes_do && !others.empty())) {
      start(it, others);
    } else if (makes_do) {
      give_up(it, "no idle host like it could be paired with it, within the caps and the reserve");
    }
  }

  [[nodiscard]] std::vector<HostSlot> most_trusted(const Candidate& it, size_t wanted,
                                                   bool takes_any) const {
    std::vector<HostSlot> chosen;
    const auto add = [&](const auto& suits) {
      for (size_t at = 0; at < partners_.size() && chosen.size() < wanted; ++at) {
        const HostSlot& other = partners_[at].slot;
        if (suits(partners_[at]) && std::ranges::count(chosen, other.name, &HostSlot::name) == 0 &&
            fits(it.slot, other) && (chosen.empty() || fits(chosen.front(), other))) {
          chosen.push_back(other);
        }
      }
    };
    add([](const Partner& each) { return each.trust == Trust::sound; });
    if (takes_any) {
      add([](const Partner& each) { return each.trust == Trust::unknown; });
      add([&](const Partner& each) { return each.slot.name != it.member.failed_with; });
      add([](const Partner&) { return true; });
    }
    return chosen;
  }

  void start(const Candidate& it, const std::vector<HostSlot>& peers) {
    Member& member = changed_.emplace_back(it.member);
    member.state = MemberState::running;
    member.started_ms = now_ms_;
    member.steps_power = steps_power(it);
    member.runs_whole_plan = member.owes_whole_plan;
    member.skips_own_checks = it.pool_plan() != nullptr && it.pool_plan()->lacks_own_checks;
    member.peers.clear();
    member.run.clear();
    ++member.turn;
    budget_.take(it.slot);
    for (const HostSlot& peer : peers) {
      budget_.take(peer);
      member.peers.push_back(peer.name);
    }
    member.kept = member.peers;
    if (member.steps_power) {
      budget_.take_power_steps();
    }
    ++turns_;
  }

  void give_up(const Candidate& it, const std::string& reason) {
    changed_.push_back(after_turn(spec_, it.member, {Kind::given_up, reason}, now_ms_));
  }

  const CampaignSpec& spec_;
  const std::vector<Candidate>& line_;
  const std::vector<Partner>& partners_;
  Budget budget_;
  int64_t now_ms_;
  int turns_ = 0;
  std::vector<Member> changed_;
};

}  // namespace

void Budget::take(const HostSlot& slot) {
  if (taken_.insert(slot.name).second) {
    ++in_pool_[slot.pool];
    in_rack_[slot.rack] += slot.rack.empty() ? 0 : 1;
    idle_[slot.pool] -= is_allocatable(slot) ? 1 : 0;
    if (slot.state == HostState::available) {
      kinds_lent_.emplace(slot.pool, slot.profile);
    }
  }
}

Shortage Budget::shortage(const std::vector<HostSlot>& slots) const {
  Shortage worst = Shortage::none;
  for (const HostSlot& slot : slots) {
    const auto spent = std::ranges::count_if(slots, [&](const HostSlot& each) {
      return each.pool == slot.pool && is_allocatable(each);
    });
    if (count_in(in_pool_, slot.pool) + std::ranges::count(slots, slot.pool, &HostSlot::pool) >
            spec_.per_pool ||
        (!slot.rack.empty() &&
         count_in(in_rack_, slot.rack) + std::ranges::count(slots, slot.rack, &HostSlot::rack) >
             spec_.per_rack)) {
      return Shortage::caps;
    }
    if (spent > 0 && count_in(idle_, slot.pool) - spent < spec_.reserve) {
      worst = Shortage::reserve;
    }
  }
  return worst;
}

bool Budget::is_busy_around(const HostSlot& slot) const {
  return count_in(in_pool_, slot.pool) + count_in(in_rack_, slot.rack) > 0;
}

bool Budget::has_taken_a_peer_for(const HostSlot& slot) const {
  return kinds_lent_.contains({slot.pool, slot.profile});
}

bool Budget::is_full(const std::string& pool) const {
  return count_in(in_pool_, pool) >= spec_.per_pool;
}

Strings Budget::full_racks() const {
  Strings racks;
  for (const auto& [rack, count] : in_rack_) {
    if (count >= spec_.per_rack) {
      racks.push_back(rack);
    }
  }
  return racks;
}

std::vector<Member> plan_turns(const CampaignSpec& spec, const std::vector<Candidate>& line,
                               const std::vector<Partner>& partners, Budget budget, int most_turns,
                               int64_t now_ms) {
  return Planner(spec, line, partners, std::move(budget), now_ms).plan(most_turns);
}

}  // namespace requal::campaigns
