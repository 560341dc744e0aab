#pragma once
// What a run needs of a scheduler's queue.
#include <map>
#include <stop_token>

#include "platform/file.hpp"
#include "platform/text.hpp"

namespace requal::jobs {

// Begins the name of each job that runs a plan of ours.
inline constexpr const char* kJobPrefix = "requal-";
inline constexpr size_t kMostOutputBytes = 32 * kMiB;

// One node's part in a job of several.
struct NodeTask {
  std::string name;  // of its output
  std::string node;
  Strings command;
};

struct Submission {
  std::string name;
  std::string node;
  Strings command;
  Seconds start_within{};
  Seconds time_limit{};
  bool needs_gpus = false;
  bool is_trial = false;        // it may pass our own cordon, and no other job may
  std::vector<NodeTask> tasks;  // in place of `command`, where the scheduler places groups
};

// `cancelled`: someone took the job away, or took the node from it.
enum class JobPhase { waiting, running, ended, cancelled };

struct JobStatus {
  JobPhase phase = JobPhase::waiting;
  std::string words;  // the scheduler's
};

enum class Extent { whole, last_line };

// `ours` is the cordon on a node that failed a job. The engine's counts as another's.
enum class Cordon { none, ours, anothers };

// Any thread may call. Each call ends within minutes, and throws std::runtime_error if the
// scheduler cannot be reached or refuses. All but submit() may be repeated safely.
class JobScheduler {
 public:
  virtual ~JobScheduler() = default;

  virtual Cordon cordon_of(const std::string& node) = 0;
  // These two leave another's cordon as it is, and return the one that the node then has.
  virtual Cordon cordon(const std::string& node, const std::string& reason) = 0;
  virtual Cordon uncordon(const std::string& node) = 0;

  // Empty where a job runs in no container.
  [[nodiscard]] virtual std::string image() const = 0;

  // Whether it can start one job on several nodes at once. If not, each gets a job of its own.
  [[nodiscard]] virtual bool places_groups() const { return false; }
  // Those that could start no job now. Only one that places groups is asked.
  virtual Strings busy_among(const Strings& /*nodes*/) { return {}; }
  // At which other nodes reach it.
  virtual std::string address_of(const std::string& node) = 0;

  virtual void submit(const Submission& job) = 0;
  // All of ours that the scheduler remembers, by name.
  virtual std::map<std::string, JobStatus> list(const std::stop_token& stop) = 0;
  // What a job that was listed has printed, up to kMostOutputBytes. Its last line may be cut, or
  // have others before it.
  virtual std::string output(const std::string& name, Extent extent) = 0;
  // Its output may go with it.
  virtual void cancel(const std::string& name) = 0;
  virtual void discard_output(const std::string& /*name*/) noexcept {}
  // Removes whatever kept other jobs off the node in place of the cordon.
  virtual void end_trial(const std::string& /*node*/) {}
};

}  // namespace requal::jobs
