#pragma once
#include <memory>

#include "orchestrator/store/records.hpp"
#include "orchestrator/validation/order.hpp"
#include "orchestrator/validation/vm/domain.hpp"
#include "orchestrator/validation/vm/worker_client.hpp"

namespace requal {

// How a host's devices reach its test VM: all that differs between a real host and a lab host. One
// keeps nothing between calls, since another process may make the next: that is in the order.
class Attachment {
 public:
  virtual ~Attachment() = default;

  // Gives the order the parts as the host's side sees them, each that the guest will get with the
  // `address` that it will have there. Returns what would stop or skew the run. Changes nothing.
  virtual Troubles survey(Order& order, TestVm& vm) = 0;
  // Adds the devices to the domain. Changes nothing.
  virtual void describe(const Order& order, DomainSpec& domain) = 0;
  // Stops what the host has by itself built on the devices, such as an md or LVM set.
  virtual void free_devices(const Order&, TestVm&) {}
  // Readies the devices, just before the VM is made.
  virtual void prepare(const Image&) {}
  // The VM exists and has not run yet.
  virtual void on_created(TestVm&) {}
  // The guest's first check has ended.
  virtual void on_checks_running(TestVm&) {}
  // The checks are over, however they ended. Returns what the host's side has against any part.
  virtual std::vector<Diagnosis> look_back(const Order&, TestVm&) { return {}; }
  // The VM is gone. Returns why each device that is not back as it was is not, by its position.
  virtual std::map<std::string, std::string> restore(const Order&, TestVm&) { return {}; }
};

// A real machine. With the embedded driver it is this one, whose test VM is given no device.
std::unique_ptr<Attachment> physical_attachment(const Host& host);

}  // namespace requal
