#include "orchestrator/validation/vm/worker/endings.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "orchestrator/validation/vm/worker_protocol.hpp"
#include "platform/clock.hpp"

namespace requal {
namespace {

// An event can come a little after its VM has left the list.
constexpr Seconds kEventLimit{5};

}  // namespace

// Of the test VM that was last heard of, since a host has one at a time.
struct Endings::Heard {
  std::mutex mutex;
  std::condition_variable changed;
  std::string domain;
  bool has_stopped = false;
  bool was_asked_for = false;
};

Endings::Endings(virConnectPtr connection)
    : connection_(connection), heard_(std::make_shared<Heard>()) {
  using Share = std::shared_ptr<Heard>;
  auto* share = new Share(heard_);
  registration_ = virConnectDomainEventRegisterAny(
      connection_, nullptr, VIR_DOMAIN_EVENT_ID_LIFECYCLE,
      VIR_DOMAIN_EVENT_CALLBACK(reinterpret_cast<void (*)()>(hear)), share,
      [](void* given) { delete static_cast<Share*>(given); });
  if (registration_ < 0) {
    delete share;
  }
}

Endings::~Endings() { virConnectDomainEventDeregisterAny(connection_, registration_); }

int Endings::hear(virConnectPtr, virDomainPtr domain, int event, int detail, void* heard) {
  const std::string name = virDomainGetName(domain);
  if (!name.starts_with(kTestVmPrefix)) {
    return 0;
  }
  Heard& last = **static_cast<std::shared_ptr<Heard>*>(heard);
  const std::scoped_lock lock(last.mutex);
  if (std::exchange(last.domain, name) != name) {
    last.has_stopped = last.was_asked_for = false;
  }
  const bool stops = event == VIR_DOMAIN_EVENT_STOPPED;
  last.has_stopped = last.has_stopped || stops;
  last.was_asked_for =
      last.was_asked_for || (stops && detail == VIR_DOMAIN_EVENT_STOPPED_DESTROYED) ||
      (event == VIR_DOMAIN_EVENT_SHUTDOWN && detail == VIR_DOMAIN_EVENT_SHUTDOWN_HOST);
  last.changed.notify_all();
  return 0;
}

bool Endings::was_asked_for(const std::string& domain) {
  std::unique_lock lock(heard_->mutex);
  heard_->changed.wait_for(lock, kEventLimit,
                           [&] { return heard_->domain == domain && heard_->has_stopped; });
  return heard_->domain == domain && heard_->was_asked_for;
}

}  // namespace requal
