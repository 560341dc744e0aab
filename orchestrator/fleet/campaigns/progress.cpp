#include "orchestrator/fleet/campaigns/progress.hpp"

#include <algorithm>

#include "orchestrator/fleet/campaigns/control.hpp"
#include "orchestrator/fleet/campaigns/enrolment.hpp"
#include "orchestrator/fleet/campaigns/group_rounds.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::campaigns {
namespace {

using Kind = TurnResult::Kind;

constexpr int kLookedAtInLine = 128;
constexpr int kPartners = 48;

// One step of one campaign.
class Stepper {
 public:
  Stepper(Transaction& transaction, const Forecast& outlook, Campaign& campaign)
      : transaction_(transaction),
        book_(transaction),
        outlook_(outlook),
        now_ms_(outlook.now_ms),
        campaign_(campaign),
        spec_(campaign.spec) {}

  bool step() {
    if (!adopt_older_turns()) {
      return true;
    }
    if (campaign_.state == CampaignState::cancelling || campaign_.state == CampaignState::voiding) {
      return wind_up(transaction_, campaign_, now_ms_);
    }
    if (!campaign_.is_enrolled) {
      return enrol_some(transaction_, outlook_.engine, campaign_, now_ms_);
    }
    if (spec_.kind == CampaignKind::groups) {
      return step_groups(transaction_, outlook_, campaign_);
    }
    if (campaign_.breaker_is_open) {
      return false;  // it waits for a person, however long
    }
    const bool is_trial = spec_.kind == CampaignKind::image_trial;
    const int64_t wanted =
        is_trial ? trial_turns_left(campaign_, book_.counts(campaign_.id)) : outlook_.most_turns;
    const bool is_closed = campaign_.closes_ms != 0 && now_ms_ >= campaign_.closes_ms;
    if (!book_.has_any(campaign_.id, MemberState::running) &&
        (is_closed || wanted <= 0 || !book_.has_any(campaign_.id, MemberState::waiting))) {
      finish(transaction_, campaign_, is_closed ? "the window closed" : "the trial had its answer",
             now_ms_);
      return false;
    }
    return starts_runs(campaign_, now_ms_) && start_turns(static_cast<int>(wanted));
  }

 private:
  // A server from before the queue left its turns in the members alone. False if that must wait.
  bool adopt_older_turns() {
    turns_ = book_.running();
    return std::ranges::all_of(turns_, [&](const Member& turn) {
      if (turn.campaign != campaign_.id || request_of(transaction_, turn)) {
        return true;
      }
      const Needs* needs = outlook_.needs(campaign_, book_.slots({turn.host}, now_ms_).at(0));
      if (needs != nullptr) {
        ValidationRequest request = request_for(campaign_, turn, *needs);
        request.state = RequestState::running;
        queue::enqueue(transaction_, request);
      }
      return needs != nullptr;
    });
  }

  bool start_turns(int wanted) {
    wanted = std::min(wanted, outlook_.most_turns - static_cast<int>(turns_.size()));
    if (wanted <= 0) {
      return false;
    }
    Budget budget = budget_with_turns(transaction_, campaign_, turns_, now_ms_);
    for (const std::string& pool : campaign_.pools) {
      if (!budget.is_full(pool)) {
        line_up(pool, budget.full_racks());
      }
    }
    if (lacks_needs_) {
      return true;
    }
    std::ranges::stable_sort(line_, {}, [](const Candidate& it) { return it.member.place; });
    for (const Member& member :
         plan_turns(spec_, line_, partners(), std::move(budget), wanted, now_ms_)) {
      save(member);
      if (member.state == MemberState::running) {
        book_.touch(campaign_, member.host);
        const auto it = std::ranges::find(line_, member.host,
                                          [](const Candidate& each) { return each.member.host; });
        queue::enqueue(transaction_, request_for(campaign_, member, it->needs));
      }
    }
    return has_changed_;
  }

  void save(const Member& member) {
    book_.save(member);
    has_changed_ = true;
  }

  // Each with its slot, in line.
  std::vector<Candidate> members_in(MemberState state, const std::string& pool,
                                    const Strings& full_racks, int limit) {
    const std::vector<Member> members =
        book_.in_line(campaign_.id, state, pool, full_racks, now_ms_, limit);
    Strings names(members.size());
    std::ranges::transform(members, names.begin(), &Member::host);
    const std::vector<HostSlot> slots = book_.slots(names, now_ms_);
    std::vector<Candidate> found(members.size());
    std::ranges::transform(members, found.begin(), [&](const Member& member) {
      return Candidate{member, *std::ranges::find(slots, member.host, &HostSlot::name)};
    });
    return found;
  }

  void line_up(const std::string& pool, const Strings& full_racks) {
    for (Candidate& it : members_in(MemberState::waiting, pool, full_racks, kLookedAtInLine)) {
      const std::string& host = it.member.host;
      const Needs* needs = outlook_.needs(campaign_, it.slot);
      if (needs == nullptr) {
        lacks_needs_ = true;
        continue;
      }
      if (std::ranges::any_of(turns_, [&](const Member& turn) { return keeps(turn, host); }) ||
          (it.slot.is_leased && is_driven(transaction_, turns_, host))) {
        continue;
      }
      const std::string why = it.slot.is_leased      ? "it has an unfinished run"
                              : it.slot.pool != pool ? "it has moved to another pool"
                              : !needs->error.empty()
                                  ? needs->error
                                  : why_out(transaction_, outlook_, spec_, it.slot);
      it.needs = *needs;
      if (why.empty()) {
        line_.push_back(std::move(it));
      } else {
        save(after_turn(spec_, it.member, {Kind::given_up, why}, now_ms_));
      }
    }
  }

  std::vector<Partner> partners() {
    const bool is_fabric = spec_.kind == CampaignKind::fabric;
    std::vector<Partner> found;
    std::set<std::pair<std::string, std::string>> kinds;
    const auto add = [&](const HostSlot& slot) {
      if (!slot.is_leased && why_out(transaction_, outlook_, spec_, slot).empty()) {
        found.push_back(
            {slot, is_fabric ? trust_in(book_, campaign_.id, slot.name) : Trust::unknown});
      }
    };
    for (const Candidate& it : line_) {
      if (!it.takes_a_peer() || !kinds.emplace(it.slot.pool, it.slot.profile).second) {
        continue;
      }
      for (const Candidate& sound :
           members_in(MemberState::passed, it.slot.pool, {}, is_fabric ? kPartners : 0)) {
        add(sound.slot);
      }
      for (const HostState state : {HostState::available, HostState::unverified}) {
        std::ranges::for_each(book_.idle_slots_like(it.slot, state, kPartners, now_ms_), add);
      }
    }
    return found;
  }

  Transaction& transaction_;
  CampaignBook book_;
  const Forecast& outlook_;
  int64_t now_ms_;
  Campaign& campaign_;
  const CampaignSpec& spec_;
  std::vector<Member> turns_;  // of all campaigns
  std::vector<Candidate> line_;
  bool lacks_needs_ = false;
  bool has_changed_ = false;
};

}  // namespace

std::string why_out(Transaction& transaction, const Forecast& outlook, const CampaignSpec& spec,
                    const HostSlot& slot) {
  const std::string why = why_not_idle(spec, slot);
  return why.empty() ? why_engine_has(transaction, outlook.engine, outlook.job_clusters, spec,
                                      slot.name, outlook.now_ms)
                     : why;
}

bool advance(Transaction& transaction, const Forecast& outlook) {
  start_those_due(transaction, outlook.now_ms);
  CampaignBook book(transaction);
  std::vector<Campaign> open = book.open();
  const std::vector<Member> turns = book.running();
  std::ranges::stable_sort(open, {}, [&](const Campaign& campaign) {
    return std::ranges::count(turns, campaign.id, &Member::campaign);
  });
  bool has_more = false;
  for (Campaign& campaign : open) {
    has_more = Stepper(transaction, outlook, campaign).step() || has_more;
  }
  return has_more;
}

}  // namespace requal::campaigns
