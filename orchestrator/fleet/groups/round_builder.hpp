#pragma once
// Puts hosts into groups within the caps, and tests into steps so that no two share a link.
#include <map>
#include <optional>

#include "orchestrator/fleet/groups/topology.hpp"
#include "orchestrator/store/group_records.hpp"

namespace requal::groups {

// NCCL's ranks all report to each member, which is what bounds a group.
inline constexpr int kLargestGroup = 64;

struct Terms {
  std::vector<GroupLoad> loads;  // that the hosts can run, in order
  int most_hosts = kLargestGroup;
  int most_of_a_rack = kLargestGroup;
};

class RoundBuilder {
 public:
  static constexpr int kMostPairSteps = 12;

  RoundBuilder(const Topology& topology, const Terms& terms) : topology_(topology), terms_(terms) {}

  int open(GroupStage stage);
  [[nodiscard]] std::optional<int> group_of(int host) const;
  [[nodiscard]] Group& group(int number) { return groups_.at(number); }
  [[nodiscard]] int size() const { return static_cast<int>(groups_.size()); }
  // Whether all could be in the group, or are.
  [[nodiscard]] bool has_room(int group, const std::vector<int>& hosts) const;
  bool join(int group, int host);
  // Frees its hosts, if it has no test.
  void dissolve_if_idle(int group);

  // Whether two hosts have one of the first `steps` free.
  [[nodiscard]] bool is_idle_within(int one, int other, int steps) const;
  // The first step in which two hosts could run this, short of `steps`.
  [[nodiscard]] std::optional<int> step_for(int group, int one, int other, GroupLoad load,
                                            int steps = kMostPairSteps) const;
  // False if they cannot both join, or no step is left.
  bool add_pair(int group, int one, int other, GroupLoad load);
  // Each meets up to three others.
  void add_round_robin(int group, const std::vector<int>& hosts, GroupLoad load);
  // In a step after all so far.
  void add_together(int group, const std::vector<int>& hosts, GroupLoad load);

  // Without hosts that have no test, and groups that have none.
  std::vector<Group> finish();

 private:
  [[nodiscard]] uint32_t steps_taken(int one, int other) const;
  [[nodiscard]] std::vector<int> lanes_of(int one, int other, GroupLoad load) const;

  const Topology& topology_;
  const Terms& terms_;
  std::vector<Group> groups_;
  std::map<int, int> group_by_host_;
  std::map<int, uint32_t> busy_steps_;  // by host
  // By one direction of a link: the group that has it, and in which steps. Groups keep no time with
  // each other.
  std::map<int, std::pair<int, uint32_t>> lanes_;
};

}  // namespace requal::groups
