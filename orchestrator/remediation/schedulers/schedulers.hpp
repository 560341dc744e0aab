#pragma once
// Making one asks nothing of its cluster. Relative paths in `settings` are taken from `folder`.
// These throw InputError. The process must ignore SIGPIPE.
#include <memory>

#include "orchestrator/remediation/scheduler.hpp"
#include "orchestrator/validation/jobs/job_scheduler.hpp"
#include "platform/config.hpp"
#include "platform/file.hpp"

namespace requal {

struct ClusterScheduler {
  std::shared_ptr<remediation::Scheduler> nodes;  // null if the cluster has none
  std::unique_ptr<jobs::JobScheduler> jobs;       // null unless it has `jobs`
};

// The keys by which a cluster's entry in the server's configuration names its scheduler.
Strings scheduler_keys();
ClusterScheduler read_scheduler(const ConfigNode& cluster, const fs::path& folder);

// Keys: kubeconfig, context, pool_label, gpu_resources.
std::unique_ptr<remediation::Scheduler> make_kubernetes(const ConfigNode& settings,
                                                        const fs::path& folder);
// Keys: conf, interval.
std::unique_ptr<remediation::Scheduler> make_slurm(const ConfigNode& settings,
                                                   const fs::path& folder);

}  // namespace requal
