#pragma once
#include <thread>

#include "harness/job.hpp"
#include "orchestrator/validation/passthrough/host_agent.hpp"

namespace requal {

// Follows what a host's own agent sees while its test VM runs the checks.
class HostWatch {
 public:
  // `halt` is asked to stop if the host can bear no load, and at once if that is so already.
  HostWatch(Command shell, const std::stop_source& halt);

  // Once the checks are over. They began at `began_ms`, by our clock: what the handing over of
  // devices caused before then counts for nothing.
  std::vector<Report> conclude(const Job& job, int64_t began_ms);

 private:
  void look(const std::stop_token& stop);

  Command shell_;
  std::stop_source halt_;
  std::optional<health::Ledger> last_seen_;
  int64_t host_ahead_ms_ = 0;
  std::string why_unseen_;
  std::jthread thread_;
};

}  // namespace requal
