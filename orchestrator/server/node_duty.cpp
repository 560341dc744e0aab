#include "orchestrator/server/duties.hpp"
#include "orchestrator/validation/jobs/withdrawal.hpp"

namespace requal::server {

// A thread for each cluster, so that one scheduler's silence holds up no other's nodes.
void keep_failed_nodes(const DutyContext& duty) {
  std::vector<std::jthread> keepers;
  for (const auto& entry : duty.settings.clusters) {
    if (entry.second.jobs) {
      keepers.emplace_back([&] {
        const auto complain = [&](const std::string& trouble) {
          log_line("the failed nodes of " + entry.first + ": " + trouble);
        };
        jobs::NodeKeeper(duty.core.site(), *entry.second.jobs).run(complain, duty.stop);
      });
    }
  }
  while (sleep_for(Seconds(3600), duty.stop)) {
  }
}

}  // namespace requal::server
