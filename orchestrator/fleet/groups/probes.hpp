#pragma once
// The tests that tell suspects apart.
#include "orchestrator/fleet/groups/evidence.hpp"
#include "orchestrator/fleet/groups/round_builder.hpp"

namespace requal::groups {

// What the parts of the planner share while they fill one round.
struct Draft {
  Draft(const Topology& hosts_and_links, const Evidence& so_far, const Terms& terms);

  // Neither out nor under suspicion.
  [[nodiscard]] bool is_clean(int host) const {
    return !evidence.is_out(host) && !accused.contains(host);
  }

  const Topology& topology;
  const Evidence& evidence;
  RoundBuilder builder;
  std::set<int> accused;               // hosts
  std::vector<std::vector<int>> pods;  // their clean hosts, in order
};

void probe_failed_groups(Draft& draft);
void probe_hosts(Draft& draft);
// Returns whether a link is suspected so strongly that other traffic would hide what it carries.
bool probe_links(Draft& draft);
// One pair through each link that no test has crossed, where there is such a route.
void probe_untested_links(Draft& draft);

}  // namespace requal::groups
