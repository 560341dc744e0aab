#pragma once
#include "orchestrator/server/duties.hpp"

namespace requal::server {

// A webhook that is new begins after the newest event.
void enrol(Core& core, const Webhook& hook);
// Sends it its events in order, each at least once, until the duty's stop. Its queue is the
// stored events past its place.
void deliver_events(const DutyContext& duty, const Webhook& hook);

}  // namespace requal::server
