#pragma once
#include <stop_token>

#include "harness/guest_session.hpp"
#include "orchestrator/validation/order.hpp"
#include "orchestrator/validation/vm/worker_client.hpp"

namespace requal {

inline constexpr const char* kInterrupted = "the run was interrupted";

// The VM has ended, stopped or fallen silent, and nobody had told it to.
class GuestLost : public std::runtime_error {
 public:
  GuestLost(const char* symptom, const std::string& message)
      : std::runtime_error(message), symptom_(symptom) {}
  [[nodiscard]] const char* symptom() const { return symptom_; }

 private:
  const char* symptom_;
};

struct GuestLimits {
  Seconds boot;
  Seconds whole_job;
  Seconds silence{120};  // the agent speaks every second
  Seconds outage{1800};  // of the connection to the host; the guest waits twice as long
};

GuestLimits limits_for(const Order& order);

// Carries a session with a booting or running guest through to its end, over as many connections as
// that takes. Throws, with the reason, if the VM ends, stops or falls silent, or if `stop` is
// requested: GuestLost, unless that was someone's doing.
void watch_guest(TestVm& vm, GuestSession& session, const GuestLimits& limits,
                 const std::stop_token& stop);

}  // namespace requal
