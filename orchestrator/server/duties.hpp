#pragma once
// What one server at a time does for the whole site.
#include "orchestrator/server/core.hpp"
#include "orchestrator/server/settings.hpp"

namespace requal::server {

inline constexpr Seconds kAfterAnError{5};

// One server's time at a duty. It ends when the server stops, or another takes the duty over.
struct DutyContext {
  Core& core;  // to read from
  const Settings& settings;
  // As Core::write(), but it throws LeaseLost once another server has the duty.
  std::function<void(const std::function<void(Turn&)>&)> write;
  std::stop_token stop;
  // For a transaction of the duty's own. Throws LeaseLost likewise.
  std::function<void(Transaction&)> expect_fence;
};

// Each returns soon after its context's stop, keeps its place in the store, and is started again
// after an error.
void run_campaigns(const DutyContext& duty);
void tend_tickets(const DutyContext& duty);
void keep_windows(const DutyContext& duty);
void keep_failed_nodes(const DutyContext& duty);

}  // namespace requal::server
