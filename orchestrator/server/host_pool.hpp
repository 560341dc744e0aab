#pragma once
#include <memory>

#include "orchestrator/remediation/executor.hpp"
#include "orchestrator/server/core.hpp"
#include "orchestrator/server/settings.hpp"

namespace requal::server {

// A run's progress is in its folder.
class Unwatched final : public Observer {
 public:
  void stage(const std::string& /*text*/) override {}
  void job_known(const Job& /*job*/, const RunRecord& /*so_far*/) override {}
  void event(const RunEvent& /*event*/) override {}
};

// The names of those that have `jobs`.
Strings job_clusters_of(const Settings& settings);

// The hosts of the site's store.
std::unique_ptr<remediation::HostPool> make_host_pool(Core& core);

}  // namespace requal::server
