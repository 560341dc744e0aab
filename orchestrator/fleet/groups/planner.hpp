#pragma once
// What the next round of groups runs, and what is to blame, as a pure function of the rounds so
// far.
#include "orchestrator/fleet/groups/probes.hpp"

namespace requal::groups {

inline constexpr int kMostRounds = 12;

struct Decision {
  std::vector<Blame> blamed;  // newly
  std::vector<Group> next;    // none at the end, and only then is the rest final
  std::vector<Blame> unplaced;
  std::vector<FailedGroup> failed_groups;
  std::map<int, std::string> marginal;
  std::set<int> untested;  // hosts with a rail or a load that has had no sound test
  std::set<int> routed_links;
  std::set<int> cut_short;  // hosts that a stage still lacks

  void forgo_next_round();
};

// Hosts are in order of pod and rack. One that is not `due` is only a partner.
Decision decide(const Topology& topology, const Terms& terms, const History& history,
                const std::function<bool(int host)>& is_due);

}  // namespace requal::groups
