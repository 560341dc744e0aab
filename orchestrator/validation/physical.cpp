#include <algorithm>

#include <fmt/format.h>

#include "harness/discovery.hpp"
#include "orchestrator/validation/attachment.hpp"
#include "orchestrator/validation/passthrough/drive_sets.hpp"
#include "orchestrator/validation/passthrough/survey.hpp"
#include "orchestrator/validation/recovery.hpp"

namespace requal {
namespace {

constexpr Seconds kDriverLimit{60};
constexpr Seconds kDriverPoll{0.5};

class EmbeddedAttachment final : public Attachment {
 public:
  explicit EmbeddedAttachment(Host host) : host_(std::move(host)) {}

  Troubles survey(Order& order, TestVm& /*vm*/) override {
    expect_uri(host_);
    RunHeader& header = order.job.header;
    header.parts = discover_parts("/");
    for (Part& part : header.parts) {
      part.address.clear();
      part.device.clear();
    }
    if (std::ranges::none_of(header.criteria.parts, [](const ExpectedParts& expected) {
          return expected.kind != PartKind::host && expected.count > 0;
        })) {
      return {};
    }
    return {{Gravity::stops,
             "no-uri",
             {},
             "libvirt's embedded driver gives no device to a test VM",
             "give the host a URI such as qemu:///system, or check its parts with `requal run`"}};
  }

  void describe(const Order& order, DomainSpec& domain) override {
    domain.kernel = order.image.kernel;
  }

 private:
  Host host_;
};

void reattach_quietly(TestVm& vm, const std::string& address) {
  try {
    vm.reattach(address);
  } catch (const std::runtime_error&) {
    // Ignored: the next look shows that it is not back.
  }
}

class PassthroughAttachment final : public Attachment {
 public:
  explicit PassthroughAttachment(Host host) : host_(std::move(host)) {}

  Troubles survey(Order& order, TestVm& vm) override {
    const HostFacts facts = read_facts(vm.inspect_host());
    Job& job = order.job;
    const Survey found =
        plan_passthrough(host_, job.header.criteria, order.vm, facts, Snapshot(host_.uri, facts));
    job.header.parts = found.parts;
    job.nccl_topology = found.nccl_topology;
    job.drive_grants = found.drive_grants;
    order.sets_to_stop = found.sets_to_stop;
    order.topology = found.topology;
    order.fatal_errors = found.fatal_errors;
    return found.troubles;
  }

  void describe(const Order& order, DomainSpec& domain) override {
    domain.kernel = order.image.kernel;
    domain.has_uefi = true;
    domain.shape(order.topology);
  }

  // udev may have put one together since the first survey.
  void free_devices(const Order& order, TestVm& vm) override {
    if (order.job.drive_grants && !order.job.drive_grants->empty()) {
      Order now = order;
      survey(now, vm);
      stop_sets(now.sets_to_stop, shell_for(host_.uri));
    }
  }

  // A fatal PCIe error pauses the VM, and so only the host can tell of it.
  std::vector<Diagnosis> look_back(const Order& order, TestVm& vm) override {
    if (order.topology.devices().empty()) {
      return {};
    }
    const HostFacts facts = read_facts(vm.inspect_host());
    return find_pcie_faults(order.job.header.parts, order.fatal_errors, facts,
                            Snapshot(host_.uri, facts), vm.state() == VmState::paused);
  }

  // libvirt gives devices back as the VM ends, unless it was itself cut short.
  std::map<std::string, std::string> restore(const Order& order, TestVm& vm) override {
    std::map<std::string, std::string> away;
    Strings reattached;
    for (const Deadline deadline(kDriverLimit); !deadline.passed(); sleep_for(kDriverPoll)) {
      const HostFacts now{.devices = read_devices(vm.host_devices())};
      away.clear();
      for (const PassedDevice& device : order.topology.devices()) {
        const std::string& address = device.host_address;
        const HostDevice* seen = now.device(address);
        if (seen == nullptr) {
          away[address] = "it has left the bus";
        } else if (device.driver.empty() ? seen->driver == kVfioDriver
                                         : seen->driver != device.driver) {
          away[address] = "it has " + (seen->driver.empty() ? "none" : seen->driver);
          if (!is_one_of(address, reattached)) {
            reattached.push_back(address);
            reattach_quietly(vm, address);
          }
        }
      }
      if (away.empty()) {
        break;
      }
    }
    return away;
  }

 private:
  Host host_;
};

}  // namespace

std::unique_ptr<Attachment> physical_attachment(const Host& host) {
  if (host.is_embedded()) {
    return std::make_unique<EmbeddedAttachment>(host);
  }
  return std::make_unique<PassthroughAttachment>(host);
}

}  // namespace requal
