#pragma once
#include "orchestrator/remediation/state.hpp"
#include "orchestrator/validation/queue/decisions.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal::server {

// What the store and the engine know of a request's host. `job_clusters` are those that have
// `jobs`.
queue::HostFacts facts_for(const Site& site, Transaction& transaction,
                           const remediation::State& engine, const Strings& job_clusters,
                           const ValidationRequest& request);

}  // namespace requal::server
