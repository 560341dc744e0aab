#include "harness/discovery.hpp"
#include "orchestrator/validation/attachment.hpp"

namespace requal {
namespace {

class PhysicalAttachment final : public Attachment {
 public:
  explicit PhysicalAttachment(std::string uri) : uri_(std::move(uri)) {}

  Parts survey() override {
    if (!uri_.empty() && !uri_.starts_with("qemu:///") && !uri_.starts_with("qemu+unix:///")) {
      throw std::runtime_error("this version reaches libvirt only on its own machine, not at " +
                               uri_ + "; use `requal run` on the host");
    }
    Parts parts = discover_parts("/");
    for (Part& part : parts) {
      part.address.clear();
      part.device.clear();
    }
    return parts;
  }

  void describe(DomainSpec& domain, const Image& image) override {
    domain.kvm = true;
    domain.kernel = image.kernel;
  }

 private:
  std::string uri_;
};

}  // namespace

std::unique_ptr<Attachment> physical_attachment(const Host& host) {
  return std::make_unique<PhysicalAttachment>(host.uri);
}

}  // namespace requal
