#pragma once
// The answers that would otherwise take a pass over all nodes, so that no input costs more in a
// larger fleet or in a storm. All of it follows from the state, and none of it is stored.
#include "orchestrator/remediation/spread.hpp"
#include "orchestrator/remediation/state.hpp"

namespace requal::remediation {

// The names of what only so many repairs may have at once: a place in the cluster's budget, and one
// in its pool.
std::string budget_limit_of(const Node& node);
std::string pool_limit_of(const Node& node);

// What the breaker may name: its rack, its switch, and the versions that its agents report.
Strings traits_of(const State& state, const Node& node);

class StateIndex {
 public:
  using Keys = std::set<std::string>;
  using ByAge = std::map<int64_t, std::string>;  // keys of nodes, by the id of their repair

  class Timers {
   public:
    void set(const std::string& key, int64_t at_ms);  // 0 for none
    [[nodiscard]] Strings due(int64_t now_ms) const;
    [[nodiscard]] int64_t next_ms() const;

   private:
    std::map<std::string, int64_t> times_;
    std::set<std::pair<int64_t, std::string>> by_time_;
  };

  struct OfCluster {
    Keys present;
    std::map<std::string, size_t> traits;   // how many of those have each
    std::map<std::string, Spread> spreads;  // by alert
  };

  // Of a record that may have been removed.
  void update_node(const State& state, const std::string& key);
  void update_host(const State& state, const std::string& name);
  // How many nodes other than this one have a place.
  [[nodiscard]] int others_within(const std::string& limit, const std::string& key) const;

  Timers node_timers;
  Timers host_timers;
  Keys alerting_nodes;
  Keys alerting_hosts;
  Keys busy_nodes;   // with a repair or a cordon
  Keys unfit_hosts;  // with no node, and yet no spares: sick, or about to be validated
  ByAge repairs;
  std::map<std::string, OfCluster> clusters;
  std::set<std::pair<std::string, std::string>> spares;  // a host, and the busy node that has it
  std::multiset<std::string> unannounced;  // hosts that were left, unknown to the site so far
  std::map<std::string, ByAge> waiting;    // by limit
  Keys freed;                              // limits in which a place may have come free

 private:
  // What a node was last counted as.
  struct Entry {
    int64_t repair = 0;
    Strings limits;
    std::string awaited;
    std::string spare;
    Strings left_hosts;
    Strings traits;
    std::vector<BreakerHit> hits;
  };

  static Entry entry_for(const State& state, const Node& node);
  void update_limits(const std::string& key, const Entry& old, const Entry& now);

  std::map<std::string, Entry> entries_;
  std::map<std::string, int> taken_;  // by limit
};

}  // namespace requal::remediation
