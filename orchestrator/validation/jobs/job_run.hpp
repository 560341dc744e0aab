#pragma once
// A plan on a bare-metal node, as an exclusive job that its scheduler places.
#include "orchestrator/validation/jobs/cluster.hpp"
#include "orchestrator/validation/runner.hpp"

namespace requal::jobs {

// The node has its host's name. Returns once the verdict is applied. A second call with the
// request's key takes up the first one's job, or gives its result. The attempt's stop leaves the
// job for such a call, and throws.
queue::Outcome run_job(Cluster& cluster, const queue::Attempt& attempt);

}  // namespace requal::jobs
