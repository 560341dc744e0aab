#include "orchestrator/fleet/groups/planner.hpp"

#include <ranges>
#include <unordered_set>

namespace requal::groups {
namespace {

size_t divided_up(size_t count, size_t by) { return (count + by - 1) / by; }

// Gives the hosts that no probe has their next stage: their leaf, across leaves, and then all.
class StagePlanner {
 public:
  StagePlanner(Draft& draft, const Terms& terms, const History& history,
               const std::function<bool(int)>& is_due)
      : draft_(draft),
        builder_(draft.builder),
        terms_(terms),
        is_due_(is_due),
        done_(draft.topology.hosts.size()) {
    for (const Group& group : history.groups) {
      // A collective that a host spoiled is run again without it.
      const bool was_spoiled = std::ranges::any_of(group.tests, [&](const GroupTest& test) {
        return test.load != GroupLoad::rdma && test.trouble != GroupTrouble::none &&
               std::ranges::any_of(test.hosts, std::bind_front(&Evidence::is_out, &draft.evidence));
      });
      for (const int host : group.state == GroupState::done ? group.hosts : std::vector<int>()) {
        Done& done = done_[host];
        done.stages.insert(group.stage);
        if (group.stage != GroupStage::probe && !was_spoiled) {
          done.has_had_all = done.has_had_all || group.stage == GroupStage::all;
          done.largest = std::max(done.largest, group.hosts.size());
        }
      }
    }
  }

  bool plan_leaves() {
    const int before = builder_.size();
    for (const std::vector<int>& pod : draft_.pods) {
      const std::vector<int> hosts = free_of(pod);
      const auto needs_it = [this](int host) { return needs(host, GroupStage::leaf); };
      for (const int group : pack(hosts, needs_it, GroupStage::leaf)) {
        if (has(GroupLoad::rdma)) {
          builder_.add_round_robin(group, builder_.group(group).hosts, GroupLoad::rdma);
        }
        add_collectives(group);
      }
    }
    return has_tests_from(before);
  }

  // Half of each pod meets half of the next. So each uplink carries traffic of two far pods, one in
  // each direction, and a failure of both points at it alone.
  bool plan_across() {
    const int before = builder_.size();
    std::vector<std::vector<int>> pods;
    for (const std::vector<int>& pod : draft_.pods) {
      if (std::vector<int> hosts = free_of(pod); !hosts.empty()) {
        pods.push_back(std::move(hosts));
      }
    }
    for (size_t index = 0; pods.size() > 1 && index < pods.size(); ++index) {
      const std::vector<int>& own = pods[index];
      const std::vector<int>& next = pods[(index + 1) % pods.size()];
      // A pod of one host has only a first half, and that meets the next pod's second.
      plan_meeting({own.begin(), own.end() - (std::ssize(own) / 2)},
                   {next.end() - std::max<ptrdiff_t>(std::ssize(next) / 2, 1), next.end()});
    }
    return has_tests_from(before);
  }

  // The hosts of probes are in it too, unless they are accused.
  void plan_all() {
    std::vector<int> hosts;
    for (const std::vector<int>& pod : draft_.pods) {
      hosts.insert(hosts.end(), pod.begin(), pod.end());
    }
    const size_t most = std::min<size_t>(hosts.size(), terms_.most_hosts);
    const auto needs_it = [&](int host) {
      return is_due_(host) && !done_[host].has_had_all && 4 * done_[host].largest < 3 * most;
    };
    if ((!has(GroupLoad::collective) && !has(GroupLoad::training)) ||
        std::ranges::none_of(hosts, needs_it)) {
      return;
    }
    hosts = free_of(hosts);
    for (int group = 0; group < builder_.size(); ++group) {
      if (!builder_.group(group).tests.empty()) {
        std::erase_if(hosts, [&](int host) { return builder_.join(group, host); });
        builder_.group(group).stage = GroupStage::all;
        add_collectives(group);
      }
    }
    std::ranges::for_each(pack(hosts, needs_it, GroupStage::all),
                          std::bind_front(&StagePlanner::add_collectives, this));
  }

 private:
  struct Done {
    std::set<GroupStage> stages;
    bool has_had_all = false;
    size_t largest = 0;
  };

  [[nodiscard]] bool has(GroupLoad load) const {
    return std::ranges::count(terms_.loads, load) > 0;
  }
  [[nodiscard]] bool needs(int host, GroupStage stage) const {
    return is_due_(host) && !done_[host].stages.contains(stage) &&
           (stage != GroupStage::leaf || !done_[host].stages.contains(GroupStage::across));
  }
  [[nodiscard]] std::vector<int> free_of(std::vector<int> hosts) const {
    std::erase_if(hosts, [this](int host) { return builder_.group_of(host).has_value(); });
    return hosts;
  }
  // A group of one has no test, and leaves its host free for the next stage.
  bool has_tests_from(int first_group) {
    bool has_any = false;
    for (int group = first_group; group < builder_.size(); ++group) {
      has_any = has_any || !builder_.group(group).tests.empty();
      builder_.dissolve_if_idle(group);
    }
    return has_any;
  }

  // Into groups of even size. Returns those with a host that needs one.
  std::vector<int> pack(std::vector<int> hosts, const std::function<bool(int)>& needs_it,
                        GroupStage stage) {
    std::vector<int> groups;
    std::ranges::stable_partition(hosts, needs_it);
    while (!hosts.empty() && needs_it(hosts.front())) {
      std::map<std::string, size_t> racks;
      for (const int host : hosts) {
        ++racks[draft_.topology.hosts[host].rack];
      }
      size_t count = divided_up(hosts.size(), terms_.most_hosts);
      for (const auto& [rack, size] : racks) {
        count = std::max(count, rack.empty() ? 1 : divided_up(size, terms_.most_of_a_rack));
      }
      const size_t size = std::max<size_t>(divided_up(hosts.size(), count), 2);
      const int group = groups.emplace_back(builder_.open(stage));
      std::erase_if(hosts, [&](int host) {
        return builder_.group(group).hosts.size() < size && builder_.join(group, host);
      });
    }
    return groups;
  }

  void add_collectives(int group) {
    std::vector<int> hosts = builder_.group(group).hosts;
    std::erase_if(hosts, [this](int host) { return !draft_.is_clean(host); });
    std::ranges::sort(hosts);
    for (const GroupLoad load : terms_.loads) {
      if (load != GroupLoad::rdma) {
        builder_.add_together(group, hosts, load);
      }
    }
  }

  // A smaller pod's routes take links that the last meeting has, and only one group can share them.
  int group_for_meeting(const std::vector<int>& left, const std::vector<int>& right) {
    std::vector<int> both = left;
    both.insert(both.end(), right.begin(), right.end());
    const int last = builder_.size() - 1;
    return left.size() > right.size() && last >= 0 &&
                   builder_.group(last).stage == GroupStage::across && builder_.has_room(last, both)
               ? last
               : builder_.open(GroupStage::across);
  }

  void plan_meeting(std::vector<int> left, std::vector<int> right) {
    const auto needs_it = [this](int host) { return needs(host, GroupStage::across); };
    for (std::vector<int>* side : {&left, &right}) {
      *side = free_of(*side);
      std::ranges::stable_partition(*side, needs_it);
    }
    while (!left.empty() && !right.empty() && (needs_it(left.front()) || needs_it(right.front()))) {
      // As many groups as the cap calls for, each with its share of both sides.
      const size_t count = std::min(
          {divided_up(left.size() + right.size(), terms_.most_hosts), left.size(), right.size()});
      const std::array shares{divided_up(left.size(), count), divided_up(right.size(), count)};
      const int group = group_for_meeting(left, right);
      std::array<std::vector<int>, 2> sides;
      for (size_t turn = 0; turn < std::max(shares[0], shares[1]); ++turn) {
        for (size_t side = 0; side < 2; ++side) {
          std::vector<int>& hosts = side == 0 ? left : right;
          const auto next = std::ranges::find_if(hosts, [&](int host) {
            return turn < shares.at(side) && builder_.join(group, host);
          });
          if (next != hosts.end()) {
            sides.at(side).push_back(*next);
            hosts.erase(next);
          }
        }
      }
      if (has(GroupLoad::rdma)) {
        cover_links(group, sides[0], sides[1]);
      }
      add_collectives(group);
    }
  }

  [[nodiscard]] int gain_of(int one, int other) const {
    int gain = (paired_.contains(one) ? 0 : 1) + (paired_.contains(other) ? 0 : 1);
    for (int rail = 0; rail < draft_.topology.rails; ++rail) {
      for (const auto& [from, to] : {std::pair{one, other}, {other, one}}) {
        for (const int lane : draft_.topology.route(from, to, rail)) {
          if (draft_.evidence.is_blamed(lane / 2)) {
            return 0;
          }
          gain += loaded_.contains(lane) ? 0 : 1;
        }
      }
    }
    return gain;
  }

  // Step by step, each host takes the partner that loads the most links that nobody has yet.
  void cover_links(int group, const std::vector<int>& left, const std::vector<int>& right) {
    constexpr int kMostSteps = 6;
    for (int steps = 1; steps <= kMostSteps; ++steps) {
      for (const int one : left) {
        std::pair<int, int> best;  // its gain, and the host
        for (const int other : right) {
          const int gain = builder_.is_idle_within(one, other, steps) ? gain_of(one, other) : 0;
          if (gain > best.first && builder_.step_for(group, one, other, GroupLoad::rdma, steps)) {
            best = {gain, other};
          }
        }
        if (best.first > 0) {
          add_covering_pair(group, one, best.second);
        }
      }
    }
  }

  void add_covering_pair(int group, int one, int other) {
    builder_.add_pair(group, one, other, GroupLoad::rdma);
    paired_.insert({one, other});
    for (int rail = 0; rail < draft_.topology.rails; ++rail) {
      for (const auto& [from, to] : {std::pair{one, other}, {other, one}}) {
        std::ranges::copy(draft_.topology.route(from, to, rail),
                          std::inserter(loaded_, loaded_.end()));
      }
    }
  }

  Draft& draft_;
  RoundBuilder& builder_;
  const Terms& terms_;
  const std::function<bool(int)>& is_due_;
  std::vector<Done> done_;
  std::set<int> paired_;
  std::unordered_set<int> loaded_;  // directions of links
};

std::vector<Group> next_round(const Topology& topology, const Terms& terms, const History& history,
                              const Evidence& evidence, const std::function<bool(int)>& is_due) {
  Draft draft(topology, evidence, terms);
  const bool needs_quiet = probe_links(draft);
  probe_failed_groups(draft);
  probe_hosts(draft);
  StagePlanner stages(draft, terms, history, is_due);
  const bool has_stage = !needs_quiet && (stages.plan_leaves() || stages.plan_across());
  if (!has_stage && std::ranges::count(terms.loads, GroupLoad::rdma) > 0 &&
      std::ranges::count(history.groups, GroupStage::across, &Group::stage) > 0 &&
      std::ranges::all_of(std::views::join(draft.pods), is_due)) {
    probe_untested_links(draft);
  }
  if (!has_stage && !needs_quiet) {
    stages.plan_all();
  }
  std::vector<Group> groups = draft.builder.finish();
  // The link could not be probed, and so holds up nothing.
  if (groups.empty() && needs_quiet) {
    Draft without(topology, evidence, terms);
    StagePlanner rest(without, terms, history, is_due);
    if (!rest.plan_leaves() && !rest.plan_across()) {
      rest.plan_all();
    }
    return without.builder.finish();
  }
  return groups;
}

void note_links(const Topology& topology, GroupTest& test) {
  test.links.resize(test.load == GroupLoad::rdma ? topology.rails : 0);
  for (int rail = 0; rail < std::ssize(test.links); ++rail) {
    for (const int link : topology.links_between(test.hosts[0], test.hosts[1], rail)) {
      test.links[rail].push_back(topology.links[link].id);
    }
  }
}

}  // namespace

void Decision::forgo_next_round() {
  for (const Group& group : std::exchange(next, {})) {
    if (group.stage != GroupStage::probe) {
      cut_short.insert(group.hosts.begin(), group.hosts.end());
    }
  }
}

Decision decide(const Topology& topology, const Terms& terms, const History& history,
                const std::function<bool(int host)>& is_due) {
  const Evidence evidence(topology, history);
  Decision decision{.blamed = evidence.blamed(),
                    .unplaced = evidence.suspects(),
                    .failed_groups = evidence.failed_groups(),
                    .marginal = evidence.marginal()};
  const int round = history.groups.empty() ? 1 : history.groups.back().round + 1;
  decision.next = next_round(topology, terms, history, evidence, is_due);
  if (round > kMostRounds) {
    decision.forgo_next_round();
  }
  int number = history.groups.empty() ? 0 : history.groups.back().number;
  for (Group& group : decision.next) {
    group.round = round;
    group.number = ++number;
    std::ranges::for_each(group.tests, std::bind_front(note_links, std::cref(topology)));
  }
  for (int host = 0; host < std::ssize(topology.hosts); ++host) {
    for (const GroupLoad load : terms.loads) {
      for (int rail = 0; rail < (load == GroupLoad::rdma ? topology.rails : 1); ++rail) {
        if (evidence.passes({.load = load,
                             .host = host,
                             .rail = load == GroupLoad::rdma ? rail : Suspect::kNone}) == 0) {
          decision.untested.insert(host);
        }
      }
    }
  }
  for (int link = 0; link < std::ssize(topology.links); ++link) {
    if (evidence.pair_tests({.link = link}) > 0) {
      decision.routed_links.insert(link);
    }
  }
  return decision;
}

}  // namespace requal::groups
