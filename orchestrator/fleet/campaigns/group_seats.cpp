#include "orchestrator/fleet/campaigns/group_seats.hpp"

#include <fmt/format.h>

#include "harness/rail_network.hpp"
#include "orchestrator/fleet/campaigns/group_rounds.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/fleet/groups/seat_results.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::campaigns {
namespace {

using groups::Attendance;

// Members end their last step together, and then only remove their VMs.
constexpr int64_t kTimeToFollowMs = 10 * kMinuteMs;
constexpr int kMostAbsences = 2;

class GroupStarter {
 public:
  GroupStarter(Transaction& transaction, const Forecast& outlook, const Campaign& campaign,
               const Strings& hosts)
      : transaction_(transaction),
        book_(transaction),
        outlook_(outlook),
        campaign_(campaign),
        hosts_(hosts),
        turns_(book_.running()),
        budget_(budget_with_turns(transaction, campaign, turns_, outlook.now_ms)) {}

  // Returns whether the group has changed.
  bool start(Group& group) {
    Strings names;
    std::ranges::transform(group.hosts, std::back_inserter(names),
                           [&](int host) { return hosts_[host]; });
    const std::vector<HostSlot> slots = book_.slots(names, outlook_.now_ms);
    const bool has_room = budget_.shortage(slots) == Shortage::none;
    if (std::ranges::any_of(names, std::bind_front(&Budget::is_taken, &budget_)) ||
        (!has_room &&
         std::ranges::any_of(slots, std::bind_front(&Budget::is_busy_around, &budget_)))) {
      return false;
    }
    group.trouble = slots.size() != names.size() ? "a host of it has been renamed or removed"
                    : has_room                   ? ""
                                                 : "the caps and the reserve left no room for it";
    for (const HostSlot& slot : slots) {
      if (const std::string why = why_left_out(slot); !why.empty()) {
        group.trouble = fmt::format("{} could not take part: {}", slot.name, why);
      }
    }
    if (!group.trouble.empty()) {
      group.state = GroupState::broken;
      return true;
    }
    const std::vector<int> addresses = free_addresses(names.size());
    if (addresses.size() < names.size()) {
      return false;
    }
    std::ranges::for_each(slots, std::bind_front(&Budget::take, &budget_));
    seat(group, names, addresses);
    return true;
  }

 private:
  std::string why_left_out(const HostSlot& slot) {
    auto member = book_.member(campaign_.id, slot.name);
    if (!member || !takes_part(*member)) {
      return "it is out of the campaign";
    }
    const std::string why = slot.is_leased ? "it has an unfinished run"
                                           : why_out(transaction_, outlook_, campaign_.spec, slot);
    if (!why.empty()) {
      member->state = member->turn == 0 ? MemberState::not_reached : MemberState::inconclusive;
      member->reason = why;
      book_.save(*member);
    }
    return why;
  }

  // Runs of another state folder may share the fabric, hence the random start.
  std::vector<int> free_addresses(size_t count) {
    if (!used_addresses_) {
      used_addresses_.emplace();
      for (const ValidationRequest& request : QueueBook(transaction_).open()) {
        if (const auto& seat = request.choices.seat) {
          used_addresses_->insert(seat->addresses.begin(), seat->addresses.end());
        }
      }
    }
    std::vector<int> addresses;
    const auto first = static_cast<int>(fresh_seed() % kGroupAddresses);
    for (int step = 0; step < kGroupAddresses && addresses.size() < count; ++step) {
      if (const int number = (first + step) % kGroupAddresses;
          used_addresses_->insert(number).second) {
        addresses.push_back(number);
      }
    }
    return addresses;
  }

  void seat(Group& group, const Strings& names, const std::vector<int>& addresses) {
    GroupSeat seat{.id = fmt::format("c{}-g{}-{}", campaign_.id, group.number, random_hex(4)),
                   .number = group.number,
                   .secret = random_hex(16),
                   .hosts = names,
                   .addresses = addresses,
                   .steps = group.tests.back().step + 1};
    for (size_t index = 0; index < names.size(); ++index) {
      seat.keys.push_back(fmt::format("{}-{}", seat.id, index));
    }
    for (; seat.index < std::ssize(names); ++seat.index) {
      Member member = book_.member(campaign_.id, names[seat.index]).value_or(Member());
      member.state = MemberState::running;
      member.started_ms = outlook_.now_ms;
      member.run.clear();
      ++member.turn;
      book_.save(member);
      book_.touch(campaign_, member.host);
      seat.tests = groups::tests_of(group, group.hosts[seat.index]);
      ValidationRequest request = request_for(campaign_, member, {});
      request.key = seat.keys[seat.index];
      request.why = fmt::format("round {} of {}", group.round, campaign_.actor());
      request.choices.only = group_checks(campaign_.spec);
      request.choices.runs_once = true;
      request.choices.seat = seat;
      queue::enqueue(transaction_, request);
    }
    group.state = GroupState::running;
  }

  Transaction& transaction_;
  CampaignBook book_;
  const Forecast& outlook_;
  const Campaign& campaign_;
  const Strings& hosts_;
  const std::vector<Member> turns_;
  Budget budget_;
  std::optional<std::set<int>> used_addresses_;
};

void cancel_seats(Transaction& transaction, const Campaign& campaign, const Strings& hosts,
                  const Group& group) {
  for (const int host : group.hosts) {
    const auto request = request_of(transaction, {campaign.id, hosts[host]});
    if (request) {
      queue::cancel(transaction, request->id,
                    "its group broke up: " +
                        (group.trouble.empty() ? "the others have ended" : group.trouble));
    }
  }
}

// Where nobody met anyone, the first member is out of reach, and the rest are not to blame.
std::vector<int> culprits_of(const Group& group) {
  if (group.trouble.empty() || !group.busy.empty()) {
    return {};
  }
  if (!group.absent.empty() || group.is_excused) {
    return group.absent;
  }
  return group.has_met || group.hosts.size() == 2 ? group.missed : std::vector{group.hosts.front()};
}

void note_absences(CampaignBook& book, int64_t campaign, const Strings& hosts, const Group& group) {
  for (const int host : culprits_of(group)) {
    if (auto member = book.member(campaign, hosts[host]); member && takes_part(*member)) {
      member->reason = member->reason.empty() ? "it did not meet its group" : member->reason;
      member->state =
          ++member->inconclusive_runs < kMostAbsences ? member->state : MemberState::inconclusive;
      book.save(*member);
    }
  }
}

void close_group(CampaignBook& book, int64_t campaign, const Strings& hosts, Group& group) {
  group.state = group.trouble.empty() ? GroupState::done : GroupState::broken;
  // A member that left may have slowed or hung the others by that.
  for (GroupTest& test : group.tests) {
    if (group.state == GroupState::broken && test.trouble != GroupTrouble::none) {
      test = {test.step, test.load, test.hosts};
    }
  }
  note_absences(book, campaign, hosts, group);
  for (const int host : group.busy) {
    if (auto member = book.member(campaign, hosts[host]); member && takes_part(*member)) {
      member->state = MemberState::not_reached;
      member->reason = "its node stayed busy while its group waited";
      book.save(*member);
    }
  }
}

// Returns whether the member is to blame for not being there.
bool note_attendance(Group& group, int host, Attendance attendance, bool was_cancelled,
                     bool is_excused) {
  group.has_met = group.has_met || attendance <= Attendance::let_down;
  group.is_excused = group.is_excused || is_excused;
  if (attendance < Attendance::unreached || is_excused) {
    return false;
  }
  (attendance == Attendance::absent && !was_cancelled ? group.absent : group.missed)
      .push_back(host);
  return !was_cancelled;
}

// A tenant's claim, a pause, a server's death and a wait for other nodes are no host's doing.
bool is_no_absence(const Campaign& campaign, const queue::Outcome& outcome,
                   const TurnResult& result) {
  return result.kind == TurnResult::Kind::yielded || !starts_runs(campaign, unix_now_ms()) ||
         !outcome.busy_hosts.empty() ||
         (outcome.last && !outcome.last->was_aborted &&
          std::ranges::count(outcome.last->run.judgement.findings, "aborted", &Finding::code) > 0);
}

}  // namespace

bool tend_groups(Transaction& transaction, const Forecast& outlook, const Campaign& campaign,
                 const Strings& hosts, std::vector<Group> open) {
  const bool is_closed = campaign.closes_ms != 0 && outlook.now_ms >= campaign.closes_ms;
  std::optional<GroupStarter> starter;
  bool has_changed = false;
  for (Group& group : open) {
    if (group.state == GroupState::running) {
      if (group.cancel_at_ms == 0 || outlook.now_ms < group.cancel_at_ms) {
        continue;
      }
      cancel_seats(transaction, campaign, hosts, group);
      group.cancel_at_ms = 0;
    } else if (is_closed) {
      group.state = GroupState::broken;
      group.trouble = "the window closed";
    } else if (!starts_runs(campaign, outlook.now_ms) ||
               !(starter ? *starter : starter.emplace(transaction, outlook, campaign, hosts))
                    .start(group)) {
      continue;
    }
    GroupBook(transaction, campaign.id).save(group);
    has_changed = true;
  }
  return has_changed;
}

void end_seat(Transaction& transaction, const ValidationRequest& request,
              const queue::Outcome& outcome) {
  CampaignBook book(transaction);
  GroupBook rounds(transaction, request.campaign);
  const GroupSeat seat = request.choices.seat.value_or(GroupSeat());
  auto campaign = book.find(request.campaign);
  auto member = book.member(request.campaign, request.host);
  auto group = rounds.open_group(seat.number);
  if (!campaign || !member || !group || member->state != MemberState::running) {
    return;
  }
  const int host = group->hosts.at(seat.index);
  const Attendance attendance =
      outcome.last ? groups::take_results(*group, host, outcome.last->run) : Attendance::absent;
  const TurnResult result =
      outcome.last ? result_of(transaction, *outcome.last)
                   : TurnResult{TurnResult::Kind::set_back, printable(outcome.reason, 300)};
  const Member before = *member;
  member->state = MemberState::waiting;
  member->kept.clear();
  if (!result.run.empty()) {
    group->runs.push_back(member->run = result.run);
  }
  if (result.verdict == Verdict::fail) {
    member->state = MemberState::failed;
    member->ticket = result.ticket;
  }
  const bool is_its_doing =
      note_attendance(*group, host, attendance, !request.cancel_reason.empty(),
                      is_no_absence(*campaign, outcome, result));
  if (is_its_doing || result.verdict == Verdict::fail) {
    member->reason = result.reason;
  }
  for (size_t index = 0; index < seat.hosts.size(); ++index) {
    if (is_one_of(seat.hosts[index], outcome.busy_hosts)) {
      group->busy.push_back(group->hosts.at(index));
    }
  }
  book.save(*member);
  if (attendance != Attendance::whole &&
      (group->trouble.empty() || attendance == Attendance::absent) &&
      (group->trouble.empty() || is_its_doing)) {
    group->trouble = printable(fmt::format("{}: {}", request.host, result.reason), 300);
  }
  group->cancel_at_ms = unix_now_ms() + (group->trouble.empty() ? kTimeToFollowMs : 0);
  if (++group->seats_ended == std::ssize(group->hosts)) {
    close_group(book, campaign->id, rounds.progress().value_or(GroupProgress()).hosts, *group);
  }
  rounds.save(*group);
  if (result.verdict == Verdict::fail || (attendance == Attendance::absent && is_its_doing)) {
    heed_breaker(transaction, *campaign, before, result, unix_now_ms());
  }
}

}  // namespace requal::campaigns
