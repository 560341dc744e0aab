#pragma once
// One input's turn with the state. For the engine's own files.
#include "orchestrator/remediation/engine.hpp"

namespace requal::remediation {

inline constexpr const char* kEngineActor = "requal";

class Decision {
 public:
  Decision(Engine& engine, int64_t at_ms)
      : now_ms(at_ms), catalog(*engine.catalog_), guards(engine.guards_), engine_(engine) {}

  [[nodiscard]] const State& state() const { return engine_.state_; }
  // Throws Refusal if there is none.
  [[nodiscard]] const Cluster& cluster(const std::string& name) const;
  [[nodiscard]] const Policy& policy(const Node& node) const {
    return cluster(node.cluster).policy;
  }
  // An empty one if there is none.
  [[nodiscard]] const HostRecord& host(const std::string& name) const;
  [[nodiscard]] std::vector<const Node*> nodes_of(const std::string& cluster) const;
  // As of the last index() of each node.
  [[nodiscard]] StateIndex& indexed() const { return engine_.index_; }
  // The keys of the nodes whose repairs have reserved it.
  [[nodiscard]] Strings nodes_with_spare(const std::string& host) const;
  // Until the site has heard of a move, the host that was left may still be in its tenant's
  // partition.
  [[nodiscard]] bool awaits_announcement(const std::string& host) const {
    return indexed().unannounced.contains(host);
  }
  // Up to `most` other nodes of its cluster, those whose names follow its own.
  [[nodiscard]] std::vector<const Node*> neighbours_of(const Node& node, size_t most) const;
  // Those with no node that are about to be validated, or too sick to be spares.
  [[nodiscard]] Strings unfit_hosts() const;
  Strings due_nodes();
  Strings due_hosts();
  // Its nodes that are not gone; at least 1.
  [[nodiscard]] int size_of(const std::string& cluster) const;

  // These make the record if there is none, and have it stored.
  Cluster& edit_cluster(const std::string& name);
  Node& edit_node(const std::string& cluster, const std::string& name);
  HostRecord& edit_host(const std::string& name);
  JobRecord& edit_job(const std::string& key);
  Memo& edit_memo(const std::string& key);
  // It must have no nodes.
  void erase_host(const std::string& name);
  // Jobs, memos and nodes that nothing needs any more.
  void forget_the_old();

  int64_t next_number(const std::string& of) { return ++edit_memo("last/" + of).number; }
  Task issue(Task task);
  void tell_queue(QueueNews news) { engine_.changes_.for_queue.push_back(std::move(news)); }
  void keep(const Repair& repair) { engine_.changes_.repairs[repair.id] = repair; }
  void index(const Node& node) { indexed().update_node(state(), node.key()); }
  // Of all that has been edited since the last call, before which all editing must be over.
  void index_edits();
  Event& event(Event event);
  Event& event(const Node& node, const std::string& type, const std::string& text,
               const std::string& actor = kEngineActor);

  const int64_t now_ms;
  const health::FaultCatalog& catalog;
  const Guards& guards;
  // Clusters whose repairs must all be decided afresh.
  std::set<std::string> to_sweep;

 private:
  Engine& engine_;
  std::set<std::string> edited_nodes_;
  std::set<std::string> edited_hosts_;
  const HostRecord no_host_;
};

// Brings `wake_ms` forward to `at_ms`, if that is yet to come.
void wake_by(int64_t& wake_ms, int64_t at_ms, int64_t now_ms);
// Adds one, and drops those that are older than `kept_ms` or past a bound.
void record(Occurrences& occurrences, const Occurrence& added, int64_t kept_ms);
int count_since(const Occurrences& occurrences, const std::string& what, int64_t since_ms);

// health_state.cpp
void take_report(Decision& decision, HealthState& health_state, const health::AgentReport& report);
void take_signal(Decision& decision, HealthState& health_state, const OutsideSignal& signal,
                 bool holds);
void take_conditions(Decision& decision, Node& node);
// Returns whether there was any that `is_meant`, which is given a fault and a device.
bool dismiss(HealthState& health_state,
             const std::function<bool(const health::AlertCause&)>& is_meant);
void take_report(Decision& decision, Node& node, const health::AgentReport& report);
void apply_mending(Decision& decision, Node& node);
// Whether an alert keeps it from being a spare.
bool is_sick(const HostRecord& host);
void refresh_alerts(Decision& decision, Node& node);
void refresh_alerts(Decision& decision, const std::string& name, HostRecord& host);

// suspicion.cpp: rule 27.
void note_warnings(Decision& decision, Node& node,
                   const std::vector<health::SidedEpisode>& episodes);

// breaker.cpp
void count_towards_breaker(Decision& decision, Node& node, const health::Alert& alert);
void reset_breaker(Decision& decision, const BreakerReset& input);
// Those that a store of version 4 has with the cluster.
void move_hits_to_nodes(Decision& decision, Cluster& cluster, const std::string& name);

// recommendation.cpp
Remedy remedy_for(const health::Alert& alert);
// The alerts that call for something, and that nobody has declined.
std::vector<health::Alert> live_alerts(const Node& node);
void decline_alerts(Node& node);
// Opens a repair if there is cause, and keeps one whose action has not begun in step with it.
void recommend(Decision& decision, Node& node);
Repair& open_repair(Decision& decision, Node& node);
// Rule 19. Adds to `rule` if it changes the action.
Remedy allowed_action(const Decision& decision, const Node& node, Remedy action, std::string& rule);
bool is_automatic(const Decision& decision, const Node& node, const Repair& repair);
void remember_action(Decision& decision, Node& node, const Repair& repair);

// steps.cpp
// Takes the node as far as it can go now, and gives it its next task.
void reconcile(Decision& decision, Node& node);
void enter(Decision& decision, Node& node, Repair& repair, Phase phase, const std::string& text,
           const std::string& actor = kEngineActor);
// Throws Refusal if a repair has the host as its spare.
void expect_unreserved(const Decision& decision, const std::string& host);
// The repair is gone from the node after this.
void end_repair(Decision& decision, Node& node, Phase phase, const std::string& outcome,
                const std::string& actor = kEngineActor);
bool needs_spare(const Decision& decision, const Node& node, const Repair& repair);
bool has_fatal_fault(const Repair& repair);
bool may_requeue_jobs(const Decision& decision, const Node& node);

// node_tasks.cpp
bool is_unfit_spare(const HostRecord& host);
void give_next_task(Decision& decision, Node& node, bool wants_cordon);
void take_view(Decision& decision, Node& node, const NodeView& view, bool is_fresh);
Reply begin_task(Decision& decision, Node& node, const TaskBegins& input);
void end_task(Decision& decision, Node& node, const TaskEnded& input);
void place(Decision& decision, Node& node, const std::string& host, const std::string& rack);

// requests.cpp
Reply take_request(Decision& decision, const Requested& input);
void take_label(Decision& decision, Node& node);
void take_answer(Decision& decision, const Answered& input);

// revalidation.cpp: rule 17.
void revalidate_after(Decision& decision, const Repair& repair, const std::string& host);
Reply take_vacated_host(Decision& decision, const HostVacated& input);
Reply take_pass(Decision& decision, const HostPassed& input);
void reconcile(Decision& decision, const std::string& name, HostRecord& host);
void end_task(Decision& decision, HostRecord& host, const TaskEnded& input);

// host_changes.cpp
void take_renaming(Decision& decision, const HostRenamed& input);
void take_forgetting(Decision& decision, const HostForgotten& input);

// jobs.cpp: rule 26.
void take_failed_job(Decision& decision, const JobFailed& input);
void end_task(Decision& decision, JobRecord& job, const TaskEnded& input);

}  // namespace requal::remediation
