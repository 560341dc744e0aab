#pragma once
// Decides. It knows no clock, file or socket, so the server, a replay and the simulation all run
// it.
#include "health/board.hpp"
#include "orchestrator/remediation/guards.hpp"
#include "orchestrator/remediation/inputs.hpp"
#include "orchestrator/remediation/state_index.hpp"

namespace requal::remediation {

// A host that was left needs a validation; or, with a `failure`, it could not be vacated for one.
struct QueueNews {
  Revalidation revalidation;
  std::string failure;
};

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
  std::vector<QueueNews> for_queue;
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
  [[nodiscard]] const std::set<std::string>& alerting_nodes() const {
    return index_.alerting_nodes;
  }
  [[nodiscard]] const std::set<std::string>& alerting_hosts() const {
    return index_.alerting_hosts;
  }
  // Those that have a repair or a cordon.
  [[nodiscard]] const std::set<std::string>& busy_nodes() const { return index_.busy_nodes; }
  // Its nodes that are not gone.
  [[nodiscard]] size_t size_of(const std::string& cluster) const;
  // When the report was taken that this one only repeats. Nothing if it has news.
  [[nodiscard]] std::optional<int64_t> time_of_same(const Reported& input) const;
  // With all the nodes that its alert has hit so far.
  [[nodiscard]] Breaker breaker_of(const std::string& cluster) const;
  [[nodiscard]] health::NodeHealth health_of(const Node& node, int64_t now_ms) const;

 private:
  friend class Decision;

  void reindex(const std::set<std::string>& nodes, const std::set<std::string>& hosts);

  const health::FaultCatalog* catalog_;
  Guards guards_;
  State state_;
  StateIndex index_;
  Changes changes_;
};

}  // namespace requal::remediation
