#pragma once
// Where the engine meets the queue, for the server and the simulation alike.
#include "orchestrator/remediation/state.hpp"
#include "orchestrator/validation/queue/decisions.hpp"

namespace requal::remediation {

ValidationRequest request_for(const Revalidation& revalidation);
void add_engine_facts(const State& state, const std::string& host, queue::HostFacts& facts);

}  // namespace requal::remediation
