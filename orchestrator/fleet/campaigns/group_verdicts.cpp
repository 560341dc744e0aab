#include "orchestrator/fleet/campaigns/group_verdicts.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/group_seats.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/fleet/fabric/link_tickets.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/tickets/handling.hpp"
#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/conclusion.hpp"
#include "results/inventory.hpp"

namespace requal::campaigns {
namespace {

using groups::Blame;
using groups::Suspect;

constexpr size_t kMostListedLinks = 50;

const char* code_for(GroupTrouble trouble) {
  return trouble == GroupTrouble::corrupted ? fault::kDataCorrupted
         : trouble == GroupTrouble::hung    ? "hangs-in-groups"
                                            : "slow-in-groups";
}

Part part_blamed(const RunHeader& header, const Suspect& suspect) {
  const PartKind kind = suspect.rail == Suspect::kNone ? PartKind::host : PartKind::hca;
  for (const Part& part : parts_of_kinds(parts_under_test(header.criteria, header.parts), {kind})) {
    if (kind == PartKind::host || part.ordinal == suspect.rail) {
      return part;
    }
  }
  return {.name = kHostPart};
}

}  // namespace

std::string GroupVerdicts::some_hosts(const std::vector<int>& hosts) const {
  Strings names;
  std::ranges::transform(hosts, std::back_inserter(names),
                         [this](int host) { return progress_.hosts[host]; });
  return fabric::some_of(names);
}

std::string GroupVerdicts::case_of(const Blame& blame) const {
  Strings parts;
  if (blame.errors > 0) {
    parts.push_back(fmt::format("it counted {} errors under load", blame.errors));
  }
  if (blame.failures > 0) {
    parts.push_back(fmt::format("{} of its {} tests failed, with {}", blame.failures, blame.tests,
                                some_hosts({blame.partners.begin(), blame.partners.end()})));
  }
  return fmt::format("in {} round{}, {}{}", blame.rounds, blame.rounds > 1 ? "s" : "",
                     join(parts, ", and "), blame.words.empty() ? "" : " (" + blame.words + ")");
}

void GroupVerdicts::blame(const Blame& blame) {
  blame.suspect.link != Suspect::kNone ? blame_link(blame) : blame_host(blame);
}

void GroupVerdicts::blame_link(const Blame& blame) {
  const groups::ClusterMap::MappedLink& own = map_.links().at(blame.suspect.link);
  std::vector findings{
      finding_on(*own.index, *own.link, fabric::code::kFailsUnderLoad, case_of(blame))};
  fabric::file_link_tickets(transaction_, findings, unix_now_ms());
  progress_.blamed_links.push_back(
      {findings[0].subject, findings[0].summary, blame.errors > 0, findings[0].ticket});
}

void GroupVerdicts::blame_host(const Blame& blame) {
  const Suspect& suspect = blame.suspect;
  const Member before =
      book_.member(campaign_.id, progress_.hosts[suspect.host]).value_or(Member());
  std::string summary = case_of(blame) + "; those hosts passed with others";
  if (suspect.rail != Suspect::kNone) {
    const auto& rail = map_.rails_of(suspect.host).at(suspect.rail);
    summary += rail.link != nullptr ? ". Check the cable from " + rail.words()
                                    : ". Check its cable and the switch port";
  }
  Member member = before;
  member.reason = printable(summary, 600);
  if (blame.trouble == GroupTrouble::error) {
    member.state = MemberState::inconclusive;
    member.reason += ". Its software or set-up can cause this, so it has no ticket";
    book_.save(member);
    return;
  }
  if (suspect.rail != Suspect::kNone) {
    progress_.bad_rails[member.host] = suspect.rail;
  }
  member.state = MemberState::failed;
  member.ticket = quarantine(member, blame, summary);
  book_.save(member);
  heed_breaker(transaction_, campaign_, before,
               {.reason = member.reason,
                .verdict = Verdict::fail,
                .signs = {fmt::format("failed with {} in {}", code_for(blame.trouble),
                                      check_for(suspect.load))}},
               unix_now_ms());
}

// Its last run with a group stands for the evidence.
std::optional<int64_t> GroupVerdicts::quarantine(const Member& member, const Blame& blame,
                                                 const std::string& summary) {
  const Host host = transaction_.host(member.host);
  const std::string& cluster = campaign_.spec.cluster;
  if (!transaction_.has_run(member.run) || transaction_.lease(host.name) ||
      host.state == HostState::retired || (host.state == HostState::allocated && cluster.empty())) {
    try {  // someone has taken it since, and a tenant is never disturbed
      return tickets::open_by_hand(transaction_,
                                   {.host = host.name, .summary = printable(summary, 900)});
    } catch (const InputError&) {
      return std::nullopt;
    }
  }
  const auto order = decode<Order>(transaction_.run(member.run).order);
  const std::string check = check_for(blame.suspect.load);
  const Finding finding = finding_on(part_blamed(order.job.header, blame.suspect), Verdict::fail,
                                     check, code_for(blame.trouble), summary);
  Settlement settlement =
      settle({host, transaction_.newest_ticket(host.name), !transaction_.holds(host.name).empty()},
             order, {Verdict::fail, {finding}}, unix_now_ms());
  for (OwedCheck& owed : settlement.host.owed) {
    owed.needs_peer = owed.needs_peer || owed.name == check;
  }
  if (!cluster.empty()) {
    JobRecords(transaction_)
        .save({host.name, cluster, member.run, printable(finding.part + ": " + summary, 300)});
  }
  return store_settlement(transaction_, std::move(settlement), order, Verdict::fail).ticket;
}

// Returns the hosts that it leaves in doubt, and why.
std::map<int, std::string> GroupVerdicts::note_unplaced(const groups::Decision& decision) {
  std::map<int, std::string> doubted;
  for (const Blame& blame : decision.unplaced) {
    const Suspect& suspect = blame.suspect;
    const std::string who =
        suspect.link != Suspect::kNone ? map_.links().at(suspect.link).words()
        : suspect.rail == Suspect::kNone
            ? progress_.hosts[suspect.host]
            : fmt::format("rail {} of {}", suspect.rail, progress_.hosts[suspect.host]);
    progress_.unplaced.push_back(printable(fmt::format("{}: {}", who, case_of(blame)), 600));
    if (suspect.host != Suspect::kNone) {
      doubted.emplace(suspect.host, "the fault could not be placed: " + case_of(blame));
    }
  }
  for (const groups::FailedGroup& group : decision.failed_groups) {
    const std::string words =
        fmt::format("{} fail together, and no smaller group of them does ({})",
                    some_hosts(group.hosts), group.words);
    progress_.unplaced.push_back(words);
    for (const int host : group.hosts) {
      doubted.emplace(host, words);
    }
  }
  if (const size_t count = progress_.unplaced.size(); count > kMostListedLinks) {
    progress_.unplaced.resize(kMostListedLinks);
    progress_.unplaced.push_back(fmt::format("and {} more", count - kMostListedLinks));
  }
  return doubted;
}

void GroupVerdicts::note_loaded_links(const groups::Decision& decision,
                                      const groups::History& history) {
  const std::vector<RoundCounters> counters = GroupBook(transaction_, campaign_.id).counters();
  progress_.has_counters = counters.size() > 1 && counters.front().round == 0 &&
                           counters.back().round == progress_.rounds;
  std::map<std::string, int64_t> bytes;
  for (const LinkCount& count :
       progress_.has_counters ? counters.back().links : std::vector<LinkCount>()) {
    bytes[count.link] = count.bytes;
  }
  // Less than before means a reset, after which all that it holds is new.
  for (const LinkCount& count :
       progress_.has_counters ? counters.front().links : std::vector<LinkCount>()) {
    bytes[count.link] -= bytes[count.link] >= count.bytes ? count.bytes : 0;
  }
  const auto note = [&](const groups::ClusterMap::MappedLink& each, bool was_routed) {
    if (each.link == nullptr) {
      return;
    }
    const std::string key = key_of(*each.link);
    if (progress_.has_counters ? bytes[key] >= groups::kLoadedBytes : was_routed) {
      progress_.loaded_links.push_back(key);
    } else if (++progress_.idle_link_count <= static_cast<int>(kMostListedLinks)) {
      progress_.idle_links.push_back(each.words());
    }
  };
  for (int link = 0; link < std::ssize(map_.links()); ++link) {
    note(map_.links()[link], decision.routed_links.contains(link));
  }
  std::set<int> tested;
  for (const Group& group : history.groups) {
    for (const GroupTest& test : group.tests) {
      if (test.has_result()) {
        tested.insert(test.hosts.begin(), test.hosts.end());
      }
    }
  }
  for (int host = 0; host < std::ssize(progress_.hosts); ++host) {
    for (const auto& rail : map_.rails_of(host)) {
      note(rail, tested.contains(host));
    }
  }
}

void GroupVerdicts::note_gaps(const groups::Decision& decision, const groups::History& history) {
  Strings& gaps = progress_.not_checked;
  if (map_.is_empty()) {
    gaps.emplace_back(
        "links between switches: the map has none of these hosts; see `requal fabric scan`");
  } else if (!progress_.has_counters) {
    gaps.emplace_back(
        "which links carried traffic: no scan read that before and after the rounds, so the routes "
        "stand for it");
  }
  progress_.largest_group = 0;
  for (const Group& group : history.groups) {
    progress_.largest_group =
        std::max(progress_.largest_group,
                 group.state == GroupState::done ? static_cast<int>(group.hosts.size()) : 0);
  }
  if (progress_.largest_group > 0 &&
      progress_.largest_group < std::ssize(progress_.hosts) - std::ssize(history.out)) {
    gaps.push_back(fmt::format(
        "all hosts in one collective: the largest group had {}. --per-pool, --per-rack and "
        "--reserve bound it, and none has more than {}",
        progress_.largest_group, groups::kLargestGroup));
  }
  if (progress_.rounds == groups::kMostRounds && !decision.cut_short.empty()) {
    gaps.push_back(fmt::format("further rounds: a campaign has at most {}", groups::kMostRounds));
  }
}

void GroupVerdicts::conclude(const groups::Decision& decision, const groups::History& history,
                             const std::function<bool(int host)>& is_due) {
  const std::map<int, std::string> doubted = note_unplaced(decision);
  note_loaded_links(decision, history);
  note_gaps(decision, history);
  std::map<int, std::string> last_trouble;
  for (const Group& group : history.groups) {
    for (const int host : group.trouble.empty() ? std::vector<int>() : group.hosts) {
      last_trouble[host] = ": " + group.trouble;
    }
  }
  for (int host = 0; host < std::ssize(progress_.hosts); ++host) {
    auto member = book_.member(campaign_.id, progress_.hosts[host]);
    const bool is_in_doubt = doubted.contains(host);
    const bool lacks_tests = decision.untested.contains(host) || decision.cut_short.contains(host);
    if (!member || !takes_part(*member) || (!is_due(host) && !is_in_doubt && lacks_tests)) {
      continue;
    }
    if (is_in_doubt || lacks_tests) {
      member->state = member->turn == 0 ? MemberState::not_reached : MemberState::inconclusive;
      member->reason =
          is_in_doubt                   ? doubted.at(host)
          : last_trouble.contains(host) ? "its group did not run to its end" + last_trouble.at(host)
          : decision.cut_short.contains(host) ? "its rounds ended before its last stage"
          : member->turn == 0                 ? "no other host could be in a group with it"
                                              : "it had no sound test of each rail and load";
    } else {
      member->state =
          decision.marginal.contains(host) ? MemberState::marginal : MemberState::passed;
      member->reason = decision.marginal.contains(host)
                           ? "once, and not again: " + decision.marginal.at(host)
                           : "";
    }
    member->reason = printable(member->reason, 600);
    book_.save(*member);
  }
  // As after any run that leaves a low figure unresolved.
  for (const Blame& blame : decision.unplaced) {
    auto host = blame.suspect.host != Suspect::kNone && blame.failures > 1
                    ? transaction_.find_host(progress_.hosts[blame.suspect.host])
                    : std::nullopt;
    if (host && host->state == HostState::available) {
      set_state(transaction_, *host, HostState::unverified,
                "it failed in groups, and the fault could not be placed");
    }
  }
}

}  // namespace requal::campaigns
