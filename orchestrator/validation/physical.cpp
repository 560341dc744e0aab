#include "harness/discovery.hpp"
#include "orchestrator/validation/attachment.hpp"

namespace requal {
namespace {

class PhysicalAttachment final : public Attachment {
 public:
  explicit PhysicalAttachment(Host host) : host_(std::move(host)) {}

  Parts survey() override {
    if (!host_.is_this_machine()) {
      throw std::runtime_error("this version reaches libvirt only on its own machine, not at " +
                               host_.uri + "; use `requal run` on the host");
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
  Host host_;
};

}  // namespace

std::unique_ptr<Attachment> physical_attachment(const Host& host) {
  return std::make_unique<PhysicalAttachment>(host);
}

}  // namespace requal
