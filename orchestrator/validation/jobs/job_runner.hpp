#pragma once
#include "orchestrator/validation/jobs/job_run.hpp"

namespace requal::jobs {

// Runs a request as jobs of its cluster.
class JobRunner final : public queue::Runner {
 public:
  // Null if the server's configuration gives that cluster no `jobs`.
  explicit JobRunner(Cluster* cluster) : cluster_(cluster) {}

  queue::Outcome run(const queue::Attempt& attempt) override;

 private:
  Cluster* cluster_;
};

std::string why_no_jobs(const std::string& cluster);

}  // namespace requal::jobs
