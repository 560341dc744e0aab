#pragma once
// All that the engine can be told. Whoever tells it has checked who may.
#include <variant>

#include "orchestrator/remediation/state.hpp"

namespace requal::remediation {

struct Tick {
  bool forgets_the_old = false;  // which takes a pass over all records
};

struct Configured {
  std::string cluster;
  std::optional<ProviderTraits> provider;
};
struct PolicySet {
  std::string cluster;
  std::string actor;
  Policy policy;
  std::string text;
};
struct NodePlaced {
  std::string cluster;
  std::string node;
  std::string actor;
  std::string host;  // empty for none
  std::string rack;
  std::string leaf_switch;
};

// With no cluster, it is a host's.
struct Reported {
  std::string cluster;
  health::AgentReport report;
};
struct Signalled {
  std::string cluster;  // empty for a host
  std::string name;
  OutsideSignal signal;
  bool holds = true;
};
struct NodesSeen {
  std::string cluster;
  std::vector<NodeView> views;
  bool is_all = false;
};
struct SchedulerTrouble {
  std::string cluster;
  std::string text;
};
struct JobFailed {
  std::string cluster;
  FailedJob job;
};

struct Requested {
  std::string cluster;
  std::string node;
  Request request;
};
struct Answered {
  enum class Answer { approve, reject, cancel };

  int64_t repair = 0;
  std::string actor;
  Answer answer = Answer::approve;
  std::string reason;
  Remedy action = Remedy::none;    // the approver's own choice
  Remedy expected = Remedy::none;  // the action that they were shown
  bool skips_wait = false;
};
struct AlertCleared {
  std::string cluster;  // empty for a host
  std::string name;
  std::string actor;
  std::string alert;
  std::string device;  // empty for any
  bool may_clear_hosts = true;
};
// A time that has passed ends it.
struct HostMuted {
  std::string host;
  int64_t until_ms = 0;
};
// By the fabric's map.
struct HostCabled {
  std::string host;
  Strings switches;
};
struct HostRenamed {
  std::string host;
  std::string new_name;
};
// It is retired or removed. Its alerts go, and its nodes are on no host.
struct HostForgotten {
  std::string host;
};
struct BreakerReset {
  std::string cluster;
  std::string actor;
};
// The store has it as vacant already.
struct HostVacated {
  std::string cluster;  // may be empty
  ValidationOrder order;
};
// A run that has the extra checks for them has been started.
struct MutedFaultsTaken {
  std::string host;
};
struct HostPassed {
  std::string host;
  int64_t asked_ms = 0;  // it answers the events from before
};

// Asked just before anything that cannot be undone.
struct TaskBegins {
  Task task;
  std::optional<NodeView> view;
};
struct TaskEnded {
  Task task;
  TaskResult result;
};

using Input = std::variant<Tick, Configured, PolicySet, NodePlaced, Reported, Signalled, NodesSeen,
                           SchedulerTrouble, JobFailed, Requested, Answered, AlertCleared,
                           HostMuted, HostCabled, HostRenamed, HostForgotten, BreakerReset,
                           HostVacated, MutedFaultsTaken, HostPassed, TaskBegins, TaskEnded>;

struct Reply {
  int64_t id = 0;  // of the repair or the validation
  bool is_new = false;
  bool may_begin = false;
  bool had_begun = false;  // an earlier try may have done some of it, or all
};

// Nothing was changed.
class Refusal : public std::runtime_error {
 public:
  enum class Kind { invalid, forbidden, not_found, conflict };

  Refusal(Kind kind, const std::string& why) : std::runtime_error(why), kind_(kind) {}
  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace requal::remediation
