#pragma once
// Decides. It knows no clock, file or socket, so the server, a replay and the simulation all run
// it.
#include <set>

#include "health/board.hpp"
#include "orchestrator/remediation/guards.hpp"
#include "orchestrator/remediation/inputs.hpp"

namespace requal::remediation {

// What must be stored, in one transaction, before any of its tasks is run.
struct Changes {
  // Keys of records. One that the state no longer has was removed.
  std::set<std::string> clusters;
  std::set<std::string> nodes;
  std::set<std::string> hosts;
  std::set<std::string> jobs;
  std::set<std::string> memos;
  std::map<int64_t, Repair> repairs;
  std::vector<Event> events;
  std::vector<Task> tasks;
};

class Engine {
 public:
  explicit Engine(const health::FaultCatalog& catalog, State state = {},
                  Guards guards = all_guards());

  // Throws Refusal.
  Reply apply(const Input& input, int64_t now_ms);
  // Takes the records that another engine on the same store has changed. Those that `keys` names
  // and `newer` lacks were removed.
  void adopt(State newer, const Changes& keys);
  Changes take_changes() { return std::exchange(changes_, {}); }

  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] const health::FaultCatalog& catalog() const { return *catalog_; }
  // All that have no result yet.
  [[nodiscard]] std::vector<Task> tasks() const;
  // When a Tick will next change something; 0 for never.
  [[nodiscard]] int64_t next_wake_ms() const;
  // The keys of the nodes, and the names of the hosts, that have alerts.
  [[nodiscard]] const std::set<std::string>& alerting_nodes() const { return nodes_.alerting; }
  [[nodiscard]] const std::set<std::string>& alerting_hosts() const { return hosts_.alerting; }
  // Those that have a repair or a cordon.
  [[nodiscard]] const std::set<std::string>& busy_nodes() const { return busy_; }
  [[nodiscard]] size_t validating_hosts() const { return validating_.size(); }
  // Its nodes that are not gone.
  [[nodiscard]] size_t size_of(const std::string& cluster) const;
  [[nodiscard]] health::NodeHealth health_of(const Node& node, int64_t now_ms) const;

 private:
  friend class Decision;

  // So that no input costs more in a larger fleet.
  struct Index {
    std::set<std::string> alerting;
    std::map<std::string, int64_t> wake_ms;
    std::set<std::pair<int64_t, std::string>> by_wake;

    void update(const std::string& key, int64_t at_ms, bool alerts);
    [[nodiscard]] Strings due(int64_t now_ms) const;
  };

  void reindex(const std::set<std::string>& nodes, const std::set<std::string>& hosts);

  const health::FaultCatalog* catalog_;
  Guards guards_;
  State state_;
  std::set<std::string> busy_;
  std::set<std::string> validating_;
  Index nodes_;
  Index hosts_;
  std::map<std::string, std::set<std::string>> present_;  // by cluster, its nodes that are not gone
  Changes changes_;
};

}  // namespace requal::remediation
