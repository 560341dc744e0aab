#pragma once
// One attempt at a request, from its hand-over to a runner until its end is stored.
#include "orchestrator/server/duties.hpp"
#include "orchestrator/validation/runner.hpp"

namespace requal::server {

// Of a request that is running. At the duty's stop, or after an exception, it still is.
void run_attempt(const DutyContext& duty, const ValidationRequest& request,
                 const std::stop_token& cancelled);

// Stores a request's change, and tells its origin and the engine if `outcome` ended an attempt, or
// the request.
void store_outcome(const DutyContext& duty, Turn& turn, const ValidationRequest& before,
                   const ValidationRequest& after, const queue::Outcome& outcome);

}  // namespace requal::server
