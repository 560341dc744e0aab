#pragma once
// The one place that starts, retries and recovers validations.
#include "orchestrator/server/duties.hpp"
#include "orchestrator/validation/runner.hpp"

namespace requal::server {

// Works through the queue until the duty's stop.
void dispatch_queue(const DutyContext& duty);

// Runs one request that has this process as its `owner`, and returns once it has ended. `stop`
// cancels it. Any number of threads may call, each for a request of its own.
void carry_out(Core& core, int64_t id, const std::stop_token& stop);

}  // namespace requal::server
