#pragma once
// All that the engine knows. Each record is stored alone, as JSON under its key.
#include "health/report.hpp"
#include "orchestrator/remediation/policy.hpp"
#include "orchestrator/remediation/repair.hpp"
#include "orchestrator/remediation/task.hpp"

namespace requal::remediation {

// What someone other than our agents says. It stands until they say otherwise.
struct OutsideSignal {
  std::string source;
  std::string fault;
  std::string device;
  std::string evidence;
  int64_t since_ms = 0;
  int64_t until_ms = 0;  // 0 for no end
  bool is_dismissed = false;
};
BOOST_DESCRIBE_STRUCT(OutsideSignal, (),
                      (source, fault, device, evidence, since_ms, until_ms, is_dismissed))

// Something that happened, and is counted for a while.
struct Occurrence {
  std::string what;
  int64_t at_ms = 0;
};
BOOST_DESCRIBE_STRUCT(Occurrence, (), (what, at_ms))
using Occurrences = std::vector<Occurrence>;

// What is known of the health of a node or of a host.
struct HealthState {
  health::AgentReport report;  // with no name if its agent never reported
  Occurrences past_boots;
  std::vector<OutsideSignal> outside;
  std::vector<health::Alert> alerts;
  Occurrences actions;  // "cluster alert action"
  int64_t critical_ms = 0;
};
BOOST_DESCRIBE_STRUCT(HealthState, (), (report, past_boots, outside, alerts, actions, critical_ms))

struct Cordon {
  std::string mark;      // empty unless we may have placed one
  bool is_seen = false;  // ours or another's
  bool is_ours = false;
  bool is_for_a_request = false;  // which no alert will say is over
  bool is_kept = false;           // after a failed repair, until the node is well
};
BOOST_DESCRIBE_STRUCT(Cordon, (), (mark, is_seen, is_ours, is_for_a_request, is_kept))

// How far the tasks of a node's repair have got.
struct Progress {
  bool is_idle = false;
  bool is_drained = false;
  bool has_requeued = false;
  std::string old_boot_id;
  std::string old_scheduler_boot_id;
  int64_t reminded_ms = 0;
  std::string announced_hold;
  Strings approved_for;  // the alerts that its approver saw
  std::string vetted;    // the action and the hosts that its provider has no objection to
  bool cordon_awaits_budget = false;  // the cordon that comes before consent
};
BOOST_DESCRIBE_STRUCT(Progress, (),
                      (is_idle, is_drained, has_requeued, old_boot_id, old_scheduler_boot_id,
                       reminded_ms, announced_hold, approved_for, vetted, cordon_awaits_budget))

struct RetryState {
  std::string text;
  int64_t retry_ms = 0;
};
BOOST_DESCRIBE_STRUCT(RetryState, (), (text, retry_ms))

// What the node's next boot will have put an end to.
struct Mending {
  Remedy action = Remedy::none;
  Strings summaries;
};
BOOST_DESCRIBE_STRUCT(Mending, (), (action, summaries))

// One that is done, and of which the site has yet to be told.
struct Move {
  ActionOrder order;
  int64_t repair = 0;
  int64_t done_ms = 0;
};
BOOST_DESCRIBE_STRUCT(Move, (), (order, repair, done_ms))

// The last time that an alert which the breaker counts was raised on a node.
struct BreakerHit {
  std::string alert;
  std::string node;
  Strings traits;
  int64_t at_ms = 0;

  bool operator==(const BreakerHit&) const = default;
};
BOOST_DESCRIBE_STRUCT(BreakerHit, (), (alert, node, traits, at_ms))

struct Node {
  std::string cluster;
  std::string name;
  std::string host;
  std::string rack;
  std::string leaf_switch;
  NodeView view;
  bool needs_look = false;  // the watch has said something that only a fresh look can confirm
  bool is_removed = false;
  std::string uid_to_delete;      // from its scheduler, once it is removed
  bool awaits_placement = false;  // it was its own host, which has gone to be validated
  HealthState chart;              // its stored name
  Occurrences warnings;           // by device
  Strings declined;               // alerts that a person has said no to, while they stand
  std::vector<BreakerHit> hits;
  std::string label_seen;
  std::optional<Repair> repair;
  Progress progress;
  Mending mending;
  int64_t cooled_ms = 0;
  bool last_action_failed = false;
  int64_t rejoined_ms = 0;        // while its provider has yet to delete the disks that it replaced
  std::vector<Move> unannounced;  // oldest first
  Cordon cordon;
  Spare spare;
  std::optional<Task> task;
  std::map<std::string, RetryState> setbacks;  // by kind of task
  int64_t wake_ms = 0;

  [[nodiscard]] std::string key() const { return key_of(cluster, name); }
  [[nodiscard]] bool is_bare_metal() const { return name == host; }
  [[nodiscard]] bool is_present() const { return !view.is_gone && !is_removed; }
  [[nodiscard]] bool is_out() const { return !cordon.mark.empty() && !is_removed; }
  static std::string key_of(const std::string& in_cluster, const std::string& named) {
    return in_cluster + "/" + named;
  }
};
BOOST_DESCRIBE_STRUCT(Node, (),
                      (cluster, name, host, rack, leaf_switch, view, needs_look, is_removed,
                       awaits_placement, chart, warnings, declined, hits, label_seen, repair,
                       progress, mending, cooled_ms, last_action_failed, rejoined_ms, unannounced,
                       cordon, spare, task, setbacks, wake_ms, uid_to_delete))

// Rule 17, until the host is ready for its run. The queue has it from there.
struct Revalidation {
  std::string cluster;  // whose webhooks hear of it
  int64_t repair = 0;
  TaskKind step = TaskKind::vacate;
  bool power_cycles = false;
  int tries_left = 3;  // at vacating it
  ValidationOrder order;
};
BOOST_DESCRIBE_STRUCT(Revalidation, (), (cluster, repair, step, power_cycles, tries_left, order))

struct HostRecord {
  HealthState chart;                     // its stored name
  Strings nodes;                         // their keys
  std::optional<Revalidation> deferred;  // until its last node has left
  std::optional<Revalidation> revalidation;
  std::optional<Task> task;
  int64_t retry_ms = 0;
  int64_t wake_ms = 0;
  // A maintenance window, which lasts as a record until the next.
  int64_t muted_from_ms = 0;
  int64_t muted_until_ms = 0;
  Strings muted_faults;  // fatal ones that a window hid, until a validation takes them up
  Strings switches;      // of its rails
};
BOOST_DESCRIBE_STRUCT(HostRecord, (),
                      (chart, nodes, deferred, revalidation, task, retry_ms, wake_ms, muted_from_ms,
                       muted_until_ms, muted_faults, switches))

struct JobRecord {
  Strings attempts;  // that have failed
  Strings last_nodes;
  Strings avoid;
  int retries = 0;
  int failed_tries = 0;  // of its task
  std::optional<Task> task;
  int64_t seen_ms = 0;
};
BOOST_DESCRIBE_STRUCT(JobRecord, (),
                      (attempts, last_nodes, avoid, retries, failed_tries, task, seen_ms))

struct Breaker {
  bool is_open = false;
  int64_t opened_ms = 0;
  std::string reason;
  Strings nodes;  // as stored, those that opened it; Engine::breaker_of() gives all
  Strings shared;
  std::string alert;     // that has hit the most nodes
  int64_t count = 0;     // of those
  int64_t since_ms = 0;  // from when hits count
};
BOOST_DESCRIBE_STRUCT(Breaker, (),
                      (is_open, opened_ms, reason, nodes, shared, alert, count, since_ms))

struct Cluster {
  std::optional<ProviderTraits> provider;
  Policy policy;
  std::string policy_text;
  Breaker breaker;
  std::vector<BreakerHit>
      hits;  // only in a store of version 4, until they are moved to their nodes
  Occurrences label_requests;
  std::string trouble;  // why its scheduler cannot be seen
};
BOOST_DESCRIBE_STRUCT(Cluster, (),
                      (provider, policy, policy_text, breaker, hits, label_requests, trouble))

// A request that was taken, a serial's last fatal fault, or the last number that was given out.
struct Memo {
  int64_t number = 0;
  int64_t until_ms = 0;  // 0 for ever
  std::string subject;
};
BOOST_DESCRIBE_STRUCT(Memo, (), (number, until_ms, subject))

struct State {
  std::map<std::string, Cluster> clusters;
  std::map<std::string, Node> nodes;
  std::map<std::string, HostRecord> hosts;
  std::map<std::string, JobRecord> jobs;
  std::map<std::string, Memo> memos;
};
BOOST_DESCRIBE_STRUCT(State, (), (clusters, nodes, hosts, jobs, memos))

}  // namespace requal::remediation
