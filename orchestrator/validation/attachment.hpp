#pragma once
#include <memory>

#include "orchestrator/image/image.hpp"
#include "orchestrator/store/records.hpp"
#include "orchestrator/vm/domain.hpp"
#include "orchestrator/vm/worker_client.hpp"

namespace requal {

// How a host's devices reach its test VM: all that differs between a real host and a lab host.
class Attachment {
 public:
  virtual ~Attachment() = default;

  // The parts as the host's side sees them. Each that the guest will get has the `address` that it
  // will have there. Changes nothing.
  virtual Parts survey() = 0;
  // Adds the devices to the domain. Changes nothing.
  virtual void describe(DomainSpec& domain, const Image& image) = 0;
  // Readies the devices, just before the VM is made.
  virtual void prepare(const Image&) {}
  // The VM exists and has not run yet.
  virtual void on_created(TestVm&) {}
  // The guest's first check has ended.
  virtual void on_checks_running(TestVm&) {}
  // The VM is gone. Throws unless the devices are seen to be back as they were.
  virtual void restore() {}
};

// A real machine. It is surveyed, but none of its devices is passed through, so a host whose
// profile lists any can fail, and cannot pass.
std::unique_ptr<Attachment> physical_attachment(const Host& host);

}  // namespace requal
