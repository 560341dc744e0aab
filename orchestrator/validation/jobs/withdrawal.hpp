#pragma once
// A node that failed takes no job until its host is freed.
#include <future>

#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/jobs/job_run.hpp"

namespace requal::jobs {

// Cordons the host's node if that is owed, and lifts the cordon once the host is freed. A host that
// another run than `run_id` has is left to that run. Throws std::runtime_error.
void align_node(const Site& site, Cluster& cluster, const std::string& host,
                const std::string& run_id = "");

// Looks after the withdrawn nodes of one cluster, and validates each whose ticket was closed.
class NodeKeeper {
 public:
  NodeKeeper(const Site& site, Cluster& cluster) : site_(site), cluster_(cluster) {}
  NodeKeeper(const NodeKeeper&) = delete;
  NodeKeeper& operator=(const NodeKeeper&) = delete;
  // Its jobs go on, for the next keeper.
  ~NodeKeeper() { leaving_.request_stop(); }

  // Returns at `stop`. Trouble with one node holds up no other.
  void run(const std::function<void(const std::string&)>& on_trouble, const std::stop_token& stop);

 private:
  void tend(Store& store, const Withdrawal& withdrawal);

  const Site& site_;
  Cluster& cluster_;
  std::stop_source leaving_;
  std::map<std::string, std::future<void>> trials_;  // by host
};

}  // namespace requal::jobs
