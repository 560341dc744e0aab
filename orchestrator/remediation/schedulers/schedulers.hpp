#pragma once
// Making one asks nothing of its cluster. Relative paths in `settings` are taken from `folder`.
// These throw InputError. The process must ignore SIGPIPE.
#include <memory>

#include "orchestrator/remediation/scheduler.hpp"
#include "platform/config.hpp"
#include "platform/file.hpp"

namespace requal {

// Keys: kubeconfig, context, pool_label, gpu_resources.
std::unique_ptr<remediation::Scheduler> make_kubernetes(const ConfigNode& settings,
                                                        const fs::path& folder);
// Keys: conf, interval.
std::unique_ptr<remediation::Scheduler> make_slurm(const ConfigNode& settings,
                                                   const fs::path& folder);

}  // namespace requal
