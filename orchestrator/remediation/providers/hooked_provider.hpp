#pragma once
#include <memory>

#include "orchestrator/remediation/provider.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal::providers {

// Calls the site's hooks around each try at an action that takes a node off its host. After a try
// that succeeds, `after` is left to announce_move(), so that its failure is not the move's.
std::unique_ptr<remediation::Provider> with_hooks(std::unique_ptr<remediation::Provider> provider,
                                                  const Site& site);

// Throws LeaseLost if another server has taken over from the one that gave the order.
void expect_lease(const Site& site, const remediation::ActionOrder& order);

}  // namespace requal::providers
