#pragma once
// All that the server does by itself: it keeps its place among the servers of its store, and does
// the work that it has the leases for.
#include "orchestrator/server/leased_worker.hpp"
#include "orchestrator/server/roster.hpp"

namespace requal::server {

class Workers {
 public:
  using Listener = std::function<void(const remediation::Event&)>;

  // `url` is this server's.
  Workers(Core& core, const Settings& settings, const std::string& url, Listener listener);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

 private:
  void dispatch(const remediation::Task& task);
  void answer_roll();
  void answer_rolls(const std::stop_token& stop);
  // A `fence` of 0 says that this server has no lease.
  void align_worker(const std::string& cluster, int64_t fence);

  Core& core_;
  const Settings& settings_;
  Roster roster_;
  std::mutex mutex_;                                              // guards the next
  std::map<std::string, std::shared_ptr<LeasedWorker>> workers_;  // by work
  ThreadPool endings_;  // waits for spells that have ended, which a roll must not
  std::vector<std::jthread> threads_;
};

}  // namespace requal::server
