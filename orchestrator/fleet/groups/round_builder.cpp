#include "orchestrator/fleet/groups/round_builder.hpp"

#include <bit>
#include <set>

namespace requal::groups {

int RoundBuilder::open(GroupStage stage) {
  groups_.push_back({.stage = stage});
  return size() - 1;
}

std::optional<int> RoundBuilder::group_of(int host) const {
  const auto found = group_by_host_.find(host);
  return found != group_by_host_.end() ? std::optional(found->second) : std::nullopt;
}

bool RoundBuilder::has_room(int group, const std::vector<int>& hosts) const {
  std::vector<int> all = groups_.at(group).hosts;
  const auto rack_of = [this](int host) -> const std::string& {
    return topology_.hosts[host].rack;
  };
  for (const int host : hosts) {
    if (const auto own = group_of(host)) {
      if (*own != group) {
        return false;
      }
      continue;
    }
    all.push_back(host);
    if (std::ssize(all) > terms_.most_hosts ||
        (!rack_of(host).empty() &&
         std::ranges::count(all, rack_of(host), rack_of) > terms_.most_of_a_rack)) {
      return false;
    }
  }
  return true;
}

bool RoundBuilder::join(int group, int host) {
  if (!has_room(group, {host})) {
    return false;
  }
  if (group_by_host_.emplace(host, group).second) {
    groups_.at(group).hosts.push_back(host);
  }
  return true;
}

std::vector<int> RoundBuilder::lanes_of(int one, int other, GroupLoad load) const {
  std::vector<int> lanes;
  for (int rail = 0; load == GroupLoad::rdma && rail < topology_.rails; ++rail) {
    for (const auto& [from, to] : {std::pair{one, other}, {other, one}}) {
      std::ranges::copy_if(topology_.route(from, to, rail), std::back_inserter(lanes),
                           [this](int lane) { return !topology_.links[lane / 2].is_bundle(); });
    }
  }
  return lanes;
}

void RoundBuilder::dissolve_if_idle(int group) {
  Group& own = groups_.at(group);
  for (const int host : own.tests.empty() ? std::exchange(own.hosts, {}) : std::vector<int>()) {
    group_by_host_.erase(host);
  }
}

uint32_t RoundBuilder::steps_taken(int one, int other) const {
  uint32_t taken = 0;
  for (const int host : {one, other}) {
    taken |= busy_steps_.contains(host) ? busy_steps_.at(host) : 0;
  }
  return taken;
}

bool RoundBuilder::is_idle_within(int one, int other, int steps) const {
  return std::countr_one(steps_taken(one, other)) < steps;
}

std::optional<int> RoundBuilder::step_for(int group, int one, int other, GroupLoad load,
                                          int steps) const {
  if (!is_idle_within(one, other, steps) || !has_room(group, {one, other})) {
    return std::nullopt;
  }
  uint32_t taken = steps_taken(one, other);
  for (const int lane : lanes_of(one, other, load)) {
    if (const auto found = lanes_.find(lane); found != lanes_.end()) {
      taken |= found->second.first == group ? found->second.second : UINT32_MAX;
    }
  }
  const int step = std::countr_one(taken);
  return step < steps ? std::optional(step) : std::nullopt;
}

bool RoundBuilder::add_pair(int group, int one, int other, GroupLoad load) {
  const auto step = step_for(group, one, other, load);
  if (!step) {
    return false;
  }
  const uint32_t bit = 1U << static_cast<unsigned>(*step);
  for (const int host : {one, other}) {
    join(group, host);
    busy_steps_[host] |= bit;
  }
  for (const int lane : lanes_of(one, other, load)) {
    lanes_[lane] = {group, lanes_[lane].second | bit};
  }
  groups_.at(group).tests.push_back({*step, load, {one, other}});
  return true;
}

// The circle method: the last stays put and the others turn. With an odd number, one sits out.
void RoundBuilder::add_round_robin(int group, const std::vector<int>& hosts, GroupLoad load) {
  constexpr int kTurns = 3;
  const int count = static_cast<int>(hosts.size());
  const int turning = count - 1 + (count % 2);
  for (int turn = 0; count > 1 && turn < std::min(turning, kTurns); ++turn) {
    if (turning < count) {
      add_pair(group, hosts[turn], hosts[turning], load);
    }
    for (int offset = 1; 2 * offset < turning; ++offset) {
      add_pair(group, hosts[(turn + offset) % turning], hosts[(turn + turning - offset) % turning],
               load);
    }
  }
}

void RoundBuilder::add_together(int group, const std::vector<int>& hosts, GroupLoad load) {
  std::vector<GroupTest>& tests = groups_.at(group).tests;
  if (hosts.size() > 1) {
    // Past the steps of pairs, which may yet be added. finish() closes the gap.
    const int last = tests.empty() ? 0 : std::ranges::max(tests, {}, &GroupTest::step).step;
    tests.push_back({std::max(last + 1, kMostPairSteps), load, hosts});
  }
}

std::vector<Group> RoundBuilder::finish() {
  std::erase_if(groups_, [](const Group& group) { return group.tests.empty(); });
  for (Group& group : groups_) {
    std::ranges::stable_sort(group.tests, {}, &GroupTest::step);
    std::set<int> tested;
    int step = -1;
    for (int last = -1; GroupTest & test : group.tests) {
      step += std::exchange(last, test.step) != test.step ? 1 : 0;
      test.step = step;
      tested.insert(test.hosts.begin(), test.hosts.end());
    }
    group.hosts.assign(tested.begin(), tested.end());
  }
  return std::move(groups_);
}

}  // namespace requal::groups
