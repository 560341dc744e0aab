#include "orchestrator/fleet/campaigns/group_rounds.hpp"

#include <numeric>

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/control.hpp"
#include "orchestrator/fleet/campaigns/group_seats.hpp"
#include "orchestrator/fleet/campaigns/group_verdicts.hpp"
#include "orchestrator/fleet/fabric/fresh_scan.hpp"

namespace requal::campaigns {
namespace {

using groups::ClusterMap;

constexpr int kMostInGroups = 200'000;

class RoundPlanner {
 public:
  RoundPlanner(Transaction& transaction, const Forecast& outlook, Campaign& campaign)
      : transaction_(transaction),
        book_(transaction),
        rounds_(transaction, campaign.id),
        outlook_(outlook),
        campaign_(campaign) {}

  bool step() {
    std::optional<GroupProgress> progress = rounds_.progress();
    if (!progress) {
      return begin();
    }
    if (std::vector<Group> open = rounds_.open_groups(); !open.empty()) {
      return tend_groups(transaction_, outlook_, campaign_, progress->hosts, std::move(open));
    }
    if (progress->wants_scan_since_ms == 0) {
      progress->wants_scan_since_ms = outlook_.now_ms;
      rounds_.save(*progress);
    }
    if (campaign_.state != CampaignState::running ||
        fabric::awaits_scan(transaction_, progress->wants_scan_since_ms, outlook_.now_ms,
                            outlook_.has_tried_scan)) {
      return false;
    }
    const std::vector<HostSlot> slots = book_.slots(progress->hosts, outlook_.now_ms);
    const Needs none;
    if (const Needs* needs = slots.empty() ? &none : outlook_.needs(campaign_, slots.front())) {
      plan(*progress, slots, *needs);
    }
    return true;
  }

 private:
  void leave_out(Member member, const std::string& why) {
    member.state = MemberState::not_reached;
    member.reason = why;
    book_.save(member);
  }

  // Hosts of one group have one pool and one profile, so those that most have are taken.
  bool begin() {
    const std::vector<Member> members =
        book_.members(campaign_.id, MemberState::waiting, "", kMostInGroups);
    Strings names;
    std::ranges::transform(members, std::back_inserter(names), &Member::host);
    std::map<std::pair<std::string, std::string>, std::vector<HostSlot>> kinds;
    for (const HostSlot& slot : book_.slots(names, outlook_.now_ms)) {
      kinds[{slot.pool, slot.profile}].push_back(slot);
    }
    const auto most =
        std::ranges::max_element(kinds, {}, [](const auto& kind) { return kind.second.size(); });
    const Needs none;
    const Needs* needs = kinds.empty() ? &none : outlook_.needs(campaign_, most->second.front());
    if (needs == nullptr) {
      return true;
    }
    names.clear();
    for (const auto& [kind, slots] : kinds) {
      for (const HostSlot& slot : slots) {
        const std::string why =
            kind != most->first     ? "most hosts in scope have another pool or profile"
            : !needs->error.empty() ? needs->error
                                    : why_out(transaction_, outlook_, campaign_.spec, slot);
        why.empty() ? names.push_back(slot.name)
                    : leave_out(book_.member(campaign_.id, slot.name).value_or(Member()), why);
      }
    }
    rounds_.save(GroupProgress{.hosts = names, .wants_scan_since_ms = outlook_.now_ms});
    return true;
  }

  // A subnet manager gives out routes by port, so hosts in that order share the fewest links.
  Strings in_order_of_cabling(const Strings& hosts, const Criteria& criteria) {
    const ClusterMap map(transaction_, hosts, criteria);
    std::vector<int> order(hosts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int host) {
      const fabric::Link* link = map.rails_of(host).front().link;
      const bool has_numbers = link != nullptr && link->port_name.empty();
      return std::tuple(map.topology().hosts[host].pod, has_numbers ? link->b.port : 0,
                        map.topology().hosts[host].rack, hosts[host]);
    });
    Strings names;
    std::ranges::transform(order, std::back_inserter(names), [&](int host) { return hosts[host]; });
    return names;
  }

  groups::Terms terms_for(const std::vector<HostSlot>& slots, const Needs& needs) {
    const CampaignSpec& spec = campaign_.spec;
    groups::Terms terms{{}, std::min(spec.per_pool, groups::kLargestGroup), spec.per_rack};
    for_each_enumerator<GroupLoad>([&](GroupLoad load, const char*) {
      if (is_one_of(check_for(load), needs.peer_checks)) {
        terms.loads.push_back(load);
      }
    });
    const auto available = std::ranges::count(slots, HostState::available, &HostSlot::state);
    const int spare = slots.empty()
                          ? 0
                          : book_.idle_count(slots.front().pool, spec.reserve + terms.most_hosts,
                                             outlook_.now_ms) -
                                spec.reserve;
    terms.most_hosts =
        available > std::max(spare, 0) ? std::clamp(spare, 2, terms.most_hosts) : terms.most_hosts;
    return terms;
  }

  groups::History history_of(const GroupProgress& progress, const ClusterMap& map) {
    groups::History history{rounds_.groups()};
    for (int host = 0; host < std::ssize(progress.hosts); ++host) {
      const auto member = book_.member(campaign_.id, progress.hosts[host]);
      if (!member || !takes_part(*member)) {
        history.out.insert(host);
      }
    }
    for (const BlamedLink& blamed : progress.blamed_links) {
      if (const auto link = map.link_with(blamed.link)) {
        history.blamed_links[*link] = blamed.by_counters;
      }
    }
    const std::vector<RoundCounters> counters = rounds_.counters();
    for (size_t at = 1; at < counters.size(); ++at) {
      if (counters[at].round == counters[at - 1].round + 1) {
        history.loads[counters[at].round] = map.loads_between(counters[at - 1], counters[at]);
      }
    }
    return history;
  }

  void plan(GroupProgress& progress, const std::vector<HostSlot>& slots, const Needs& needs) {
    if (progress.rounds == 0) {
      progress.hosts = in_order_of_cabling(progress.hosts, needs.criteria);
    }
    const ClusterMap map(transaction_, progress.hosts, needs.criteria);
    if (map.counted_ms() >= progress.wants_scan_since_ms) {
      rounds_.save(RoundCounters{progress.rounds, map.counted_ms(), map.counts()});
    }
    const groups::History history = history_of(progress, map);
    const std::set<std::string> focus(campaign_.spec.focus.begin(), campaign_.spec.focus.end());
    const auto is_due = [&](int host) {
      return focus.empty() || focus.contains(progress.hosts[host]);
    };
    groups::Decision decision = decide(map.topology(), terms_for(slots, needs), history, is_due);
    GroupVerdicts verdicts(transaction_, campaign_, progress, map);
    for (groups::Blame& blame : decision.blamed) {
      if (blame.trouble == GroupTrouble::slow &&
          std::ranges::any_of(history.groups, [&](const Group& group) {
            return std::ranges::count(group.skewed, blame.suspect.host) > 0;
          })) {
        blame.trouble = GroupTrouble::error;
      }
      verdicts.blame(blame);
    }
    if (campaign_.closes_ms != 0 && outlook_.now_ms >= campaign_.closes_ms) {
      progress.not_checked.resize(decision.next.empty() ? 0 : 1,
                                  "further rounds: the window closed");
      decision.forgo_next_round();
    }
    // Its breaker may have just opened, and then it ends once it is resumed.
    if (decision.next.empty() && !campaign_.breaker_is_open) {
      verdicts.conclude(decision, history, is_due);
      rounds_.save(progress);
      rounds_.drop_counters();
      finish(transaction_, campaign_, "it was not needed as a partner", outlook_.now_ms);
      return;
    }
    for (const Group& group : decision.next) {
      rounds_.save(group);
      progress.rounds = group.round;
      progress.wants_scan_since_ms = 0;
      ++progress.groups;
      progress.largest_group =
          std::max(progress.largest_group, static_cast<int>(group.hosts.size()));
    }
    rounds_.save(progress);
  }

  Transaction& transaction_;
  CampaignBook book_;
  GroupBook rounds_;
  const Forecast& outlook_;
  Campaign& campaign_;
};

}  // namespace

Strings group_checks(const CampaignSpec& spec) {
  Strings all;
  for_each_enumerator<GroupLoad>(
      [&](GroupLoad load, const char*) { all.push_back(check_for(load)); });
  for (const std::string& check : spec.only) {
    if (!is_one_of(lower(check), all)) {
      throw InputError("--only: " + unknown_word("check of a group", check, all));
    }
  }
  return spec.only.empty() ? all : spec.only;
}

bool step_groups(Transaction& transaction, const Forecast& outlook, Campaign& campaign) {
  return RoundPlanner(transaction, outlook, campaign).step();
}

}  // namespace requal::campaigns
