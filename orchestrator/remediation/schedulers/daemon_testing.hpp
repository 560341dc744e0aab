#pragma once
// For tests only.
#include <mutex>
#include <thread>

#include "orchestrator/remediation/schedulers/schedulers.hpp"
#include "platform/process.hpp"
#include "platform/tcp_testing.hpp"
#include "platform/testing.hpp"

namespace requal {

// Whether it came to hold in time. To throw counts as not yet.
inline bool comes_true(const std::function<bool()>& holds, Seconds limit = Seconds(60)) {
  for (const Deadline deadline(limit); !deadline.passed(); sleep_for(Seconds(0.05))) {
    try {
      if (holds()) {
        return true;
      }
    } catch (const std::exception&) {
      // Ignored: it is tried again.
    }
  }
  return false;
}

// All differ, which those of free_port() need not.
inline std::vector<uint16_t> free_ports(size_t count) {
  std::vector<UniqueFd> listeners(count);
  std::vector<uint16_t> ports;
  for (UniqueFd& listener : listeners) {
    listener = listen_tcp({"127.0.0.1", 0});
    ports.push_back(port_of(listener));
  }
  return ports;
}

// Its output goes to `log`, as nobody would empty a pipe.
class LoggedDaemon {
 public:
  LoggedDaemon(Strings argv, const fs::path& log, const Strings& environment = {})
      : log_(log),
        process_({.argv = redirected(std::move(argv), log),
                  .environment = environment,
                  .folder = log.parent_path()}) {}

  [[nodiscard]] int pid() const { return process_.pid(); }
  [[nodiscard]] bool has_exited() const { return process_.has_exited(); }

  // Throws with its last words, unless `is_up` comes true.
  void await(const std::function<bool()>& is_up) const {
    if (!comes_true([&] { return process_.has_exited() || is_up(); }, Seconds(120)) ||
        process_.has_exited()) {
      throw std::runtime_error(log_.stem().string() +
                               " did not start: " + last_lines(slurp(log_), 8));
    }
  }

 private:
  static Strings redirected(Strings argv, const fs::path& log) {
    argv[0] = find_program(argv[0]).value_or(argv[0]);
    argv.insert(argv.begin(), {"sh", "-c", R"(exec "$@" >>"$0" 2>&1)", log});
    return argv;
  }

  fs::path log_;
  Process process_;
};

// Watches a scheduler, and keeps what it was told.
class NewsRecorder {
 public:
  struct Heard {
    std::map<std::string, remediation::NodeView> nodes;
    std::vector<remediation::FailedJob> failed_jobs;
    int lists = 0;
    std::string trouble;
  };

  explicit NewsRecorder(remediation::Scheduler& scheduler)
      : thread_(
            [this, &scheduler](const std::stop_token& stop) { scheduler.watch(news(), stop); }) {}

  [[nodiscard]] Heard heard() const {
    const std::scoped_lock lock(mutex_);
    return heard_;
  }
  bool hears(const std::function<bool(const Heard&)>& holds) const {
    return comes_true([&] { return holds(heard()); });
  }
  bool hears(const std::string& node,
             const std::function<bool(const remediation::NodeView&)>& holds) const {
    return comes_true([&] { return holds(heard().nodes.at(node)); });
  }

 private:
  remediation::SchedulerNews news() {
    const auto locked = [this](auto keep) {
      return [this, keep](const auto& told) {
        const std::scoped_lock lock(mutex_);
        keep(told);
      };
    };
    return {
        locked([this](const std::vector<remediation::NodeView>& views) {
          heard_.nodes.clear();
          for (const auto& view : views) {
            heard_.nodes[view.name] = view;
          }
          ++heard_.lists;
        }),
        locked([this](const remediation::NodeView& view) { heard_.nodes[view.name] = view; }),
        locked([this](const remediation::FailedJob& job) { heard_.failed_jobs.push_back(job); }),
        locked([this](const std::string& cause) { heard_.trouble = cause; })};
  }

  mutable std::mutex mutex_;
  Heard heard_;
  std::jthread thread_;
};

inline Strings faults_of(const remediation::NodeView& view) {
  Strings faults;
  for (const auto& condition : view.conditions) {
    faults.push_back(condition.fault);
  }
  return faults;
}

}  // namespace requal
