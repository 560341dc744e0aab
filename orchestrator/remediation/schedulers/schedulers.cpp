#include <algorithm>
#include <array>

#include "orchestrator/remediation/schedulers/kinds.hpp"

namespace requal {
namespace {

struct SchedulerKind {
  const char* key;
  decltype(&make_slurm) make;
  decltype(&jobs::make_slurm_jobs) make_jobs;
};

constexpr std::array kSchedulerKinds{
    SchedulerKind{"kubernetes", make_kubernetes, jobs::make_kubernetes_jobs},
    SchedulerKind{"slurm", make_slurm, jobs::make_slurm_jobs}};

jobs::Cordon cordon_in(const remediation::NodeView& view) {
  if (view.cordon_mark == jobs::kCordonMark) {
    return jobs::Cordon::ours;
  }
  return view.is_cordoned ? jobs::Cordon::anothers : jobs::Cordon::none;
}

}  // namespace

Strings scheduler_keys() {
  Strings keys(kSchedulerKinds.size());
  std::ranges::transform(kSchedulerKinds, keys.begin(), &SchedulerKind::key);
  return keys;
}

ClusterScheduler read_scheduler(const ConfigNode& cluster, const fs::path& folder) {
  const auto is_named = [&](const SchedulerKind& it) { return cluster.find(it.key) != nullptr; };
  if (std::ranges::count_if(kSchedulerKinds, is_named) > 1) {
    cluster.fail("a cluster has at most one scheduler");
  }
  const auto* kind = std::ranges::find_if(kSchedulerKinds, is_named);
  const ConfigNode* jobs = cluster.find("jobs");
  if (kind == kSchedulerKinds.end()) {
    if (jobs != nullptr) {
      jobs->fail("'jobs' needs the cluster's '" + join(scheduler_keys(), "' or '") + "'");
    }
    return {};
  }
  const ConfigNode& settings = cluster.at(kind->key);
  ClusterScheduler made{kind->make(settings, folder)};
  if (jobs != nullptr) {
    made.jobs = kind->make_jobs(made.nodes, settings, *jobs, folder);
  }
  return made;
}

namespace jobs {

Cordon SchedulerOfNodes::cordon_of(const std::string& node) {
  return cordon_in(nodes_->look(node));
}

Cordon SchedulerOfNodes::cordon(const std::string& node, const std::string& reason) {
  return cordon_in(nodes_->cordon({node}, kCordonMark, reason));
}

Cordon SchedulerOfNodes::uncordon(const std::string& node) {
  return cordon_in(nodes_->uncordon({node}, kCordonMark));
}

}  // namespace jobs
}  // namespace requal
