#pragma once
// Why a VM has stopped. libvirt forgets a transient one as it ends, and tells only who listens.
#include <memory>
#include <string>

#include <libvirt/libvirt.h>

namespace requal {

class Endings {
 public:
  // The connection must outlive this.
  explicit Endings(virConnectPtr connection);
  Endings(const Endings&) = delete;
  Endings& operator=(const Endings&) = delete;
  ~Endings();

  // For a VM that is gone: whether someone was heard to destroy it, or to signal its QEMU to end.
  bool was_asked_for(const std::string& domain);

 private:
  struct Heard;

  static int hear(virConnectPtr, virDomainPtr domain, int event, int detail, void* heard);

  virConnectPtr connection_;
  std::shared_ptr<Heard> heard_;  // libvirt's thread has a share, and may be late to give it up
  int registration_ = -1;
};

}  // namespace requal
