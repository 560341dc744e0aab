#pragma once
// What a server does under one lease: a cluster's watch and tasks, or the site's tasks and duties.
#include "orchestrator/remediation/executor.hpp"
#include "orchestrator/server/duties.hpp"
#include "orchestrator/server/thread_pool.hpp"
#include "orchestrator/store/roster_records.hpp"

namespace requal::server {

// Starts `work` again after an error, until the stop.
void keep_running(const std::string& name, const std::function<void()>& work,
                  const std::stop_token& stop);

// Nothing that it writes is stored once its lease is another's. A task that is cut short by its end
// is run again by the next holder.
class LeasedWorker {
 public:
  // With no `cluster`, it is the site's.
  LeasedWorker(Core& core, const Settings& settings, std::string cluster, int64_t fence);
  LeasedWorker(const LeasedWorker&) = delete;
  LeasedWorker& operator=(const LeasedWorker&) = delete;
  // Waits for its threads.
  ~LeasedWorker() { end(); }

  // Does nothing if it has that task already.
  void add(const remediation::Task& task);
  [[nodiscard]] bool has_tasks();
  [[nodiscard]] int64_t fence() const { return fence_; }
  // Returns at once.
  void end() { end_.request_stop(); }

 private:
  void expect_lease(Transaction& store);
  void write(const std::function<void(Turn&)>& work);
  remediation::Reply tell(const remediation::Input& input);
  void start(const std::string& name, const std::function<void(const DutyContext&)>& work);
  void start_site_duties();
  void watch(const DutyContext& duty);
  remediation::TaskResult attempt(remediation::Task task);
  void run(const remediation::Task& task);

  const std::string cluster_;
  const int64_t fence_;
  std::stop_source end_;
  const DutyContext duty_;
  const ClusterSettings own_;
  const std::unique_ptr<remediation::HostPool> hosts_;
  std::mutex mutex_;  // guards the next
  std::set<int64_t> task_ids_;
  // Apart, so that a cordon waits for no action.
  ThreadPool call_pool_;
  ThreadPool action_pool_;
  std::vector<std::jthread> threads_;
};

}  // namespace requal::server
