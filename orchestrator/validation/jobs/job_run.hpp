#pragma once
// A plan on a bare-metal node, as an exclusive job that its scheduler places.
#include "orchestrator/validation/launch.hpp"

namespace requal::jobs {

// Submits, watches and cancels jobs of one cluster.
class Cluster;

// The scheduler did not start the job in time, and nothing is left of it.
class NeverPlaced : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Terms {
  std::string key;  // the same at each try; letters, digits and '-'
  int64_t start_by_ms = 0;
  // Asked at each look while the job has not started. A reason withdraws it, as never placed.
  std::function<std::string(Transaction&)> why_withdraw = [](Transaction&) { return ""; };
};

// The node has its host's name. Returns once the verdict is applied. A second call under one key
// takes up the first one's job, or gives its result. `stop` leaves the job for such a call, and
// throws. Throws InputError for a bad profile or plan, or a host that is held or has a run.
Qualification qualify_by_job(const Site& site, Cluster& cluster, const QualifyRequest& request,
                             const Terms& terms, const std::stop_token& stop);
// Has the job of that key ended, whether it waits or runs. Its call then ends as aborted.
void cancel_job(Cluster& cluster, const std::string& key);

}  // namespace requal::jobs
