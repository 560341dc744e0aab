#pragma once
// Carries out the engine's tasks.
#include "orchestrator/remediation/inputs.hpp"

namespace requal::remediation {

// The hosts that are ours to give out and to vacate. Each call may be repeated safely, and may
// throw PermanentError.
class HostPool {
 public:
  virtual ~HostPool() = default;

  // One that has passed and is like `host`, or the one that this tenant has already. Nothing if
  // there is none.
  virtual std::optional<Spare> reserve(const std::string& host, const std::string& tenant,
                                       const Strings& avoid) = 0;
  // Of the tenant's spare, on which nothing has run.
  virtual void give_back(const std::string& tenant) = 0;
  virtual void vacate(const ValidationOrder& order) = 0;
  // Why nothing may be done to the host just now; empty if it may.
  virtual std::string obstacle(const std::string& host) = 0;
};

struct Reach {
  Scheduler* scheduler = nullptr;  // of the task's cluster; it may have neither
  Provider* provider = nullptr;
  HostPool* hosts = nullptr;
  PowerSwitch* power = nullptr;
  // Returns once the engine's answer is stored.
  std::function<Reply(const TaskBegins&)> ask;
};

// What goes wrong is in the result.
TaskResult execute(const Task& task, const Reach& reach, const std::stop_token& stop);

}  // namespace requal::remediation
