#pragma once
#include <stop_token>

#include "harness/supervisor.hpp"
#include "orchestrator/vm/worker_client.hpp"

namespace requal {

struct GuestLimits {
  Seconds boot;
  Seconds silence{120};  // the agent speaks every second
};

// Sends the job to a booting guest and passes on its results until it has finished. Throws, with
// the reason, if the VM ends, stops or falls silent, or if `stop` is requested.
void watch_guest(TestVm& vm, const Job& job, const GuestLimits& limits, const EventSink& sink,
                 const std::stop_token& stop);

}  // namespace requal
