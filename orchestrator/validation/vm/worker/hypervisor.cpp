#include "orchestrator/validation/vm/worker/hypervisor.hpp"

#include <array>
#include <cstdlib>

#include <fmt/format.h>
#include <libvirt/libvirt-qemu.h>
#include <libvirt/virterror.h>
#include <unistd.h>

namespace requal {
namespace {

constexpr int kWouldBlock = -2;
// A peer that has gone without a word is noticed within half a minute.
constexpr int kKeepAliveS = 5;
constexpr int kKeepAlivesMissed = 5;

using NodeDevice = std::unique_ptr<virNodeDevice, int (*)(virNodeDevicePtr)>;

// The embedded driver runs QEMU as ourselves, and without the daemons and cgroups of a system one.
std::string prepare_embedded(const fs::path& folder) {
  const fs::path root = folder / "vm";  // short, since sockets lie far below it
  write_file(
      root / "etc/qemu.conf",
      fmt::format("user = \"+{}\"\ngroup = \"+{}\"\ndynamic_ownership = 0\n"
                  "remember_owner = 0\nsecurity_driver = \"none\"\nstdio_handler = \"file\"\n"
                  "cgroup_controllers = []\nnamespaces = []\nmax_core = 0\n",
                  geteuid(), getegid()));
  return "qemu:///embed?root=" + root.string();
}

}  // namespace

void expect_libvirt(bool succeeded) {
  if (!succeeded) {
    throw std::runtime_error(std::string("libvirt: ") + virGetLastErrorMessage());
  }
}

std::string take_text(char* text) {
  expect_libvirt(text != nullptr);
  const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
  return text != nullptr ? text : "";
}

GuestPort::GuestPort(virStreamPtr stream)
    : stream_(stream, [](virStreamPtr closing) {
        virStreamAbort(closing);
        virStreamFree(closing);
      }) {}

std::optional<std::string> GuestPort::receive() {
  std::array<char, 64 * kKiB> buffer;
  const int count = virStreamRecv(stream_.get(), buffer.data(), buffer.size());
  if (count == kWouldBlock) {
    return "";
  }
  return count > 0 ? std::optional(std::string(buffer.data(), count)) : std::nullopt;
}

std::optional<size_t> GuestPort::send(std::string_view bytes) {
  const int count = virStreamSend(stream_.get(), &bytes.front(), bytes.size());
  if (count == kWouldBlock) {
    return 0;
  }
  return count >= 0 ? std::optional<size_t>(count) : std::nullopt;
}

Hypervisor::Connection Hypervisor::open(const std::string& uri) {
  Connection connection(virConnectOpen(uri.c_str()), virConnectClose);
  expect_libvirt(connection != nullptr);
  return connection;
}

Hypervisor::Hypervisor(const std::string& uri, const fs::path& folder)
    : connection_(open(uri.empty() ? prepare_embedded(folder) : uri)), endings_(connection()) {
  virConnectSetKeepAlive(connection(), kKeepAliveS, kKeepAlivesMissed);  // a local one has none
}

Strings Hypervisor::devices() {
  virNodeDevicePtr* list = nullptr;
  const int count =
      virConnectListAllNodeDevices(connection(), &list, VIR_CONNECT_LIST_NODE_DEVICES_CAP_PCI_DEV);
  Strings descriptions;
  for (const NodeDevice& device : take_list(list, count, virNodeDeviceFree)) {
    // One that has left the bus can no longer be described, and so shows as missing.
    if (char* xml = virNodeDeviceGetXMLDesc(device.get(), 0)) {
      descriptions.push_back(take_text(xml));
    }
    expect_libvirt(is_connected());
  }
  return descriptions;
}

HostReport Hypervisor::inspect() {
  HostReport report{.capabilities = take_text(virConnectGetCapabilities(connection())),
                    .domain_capabilities = take_text(virConnectGetDomainCapabilities(
                        connection(), nullptr, "x86_64", "q35", "qemu", 0)),
                    .devices = devices(),
                    .domains = domains()};
  constexpr int kMostNodes = 64;
  for (int node = 0; node < kMostNodes; ++node) {
    for (unsigned page_kib : {2U * 1024, 1024U * 1024}) {
      unsigned long long count = 0;
      if (contains(report.capabilities, fmt::format("<cell id='{}'>", node)) &&
          virNodeGetFreePages(connection(), 1, &page_kib, node, 1, &count, 0) == 1) {
        report.free_pages.push_back({node, page_kib, count});
      }
    }
  }
  return report;
}

void Hypervisor::reattach(const std::string& address) {
  const std::string name = "pci_" + replace_all(replace_all(address, ":", "_"), ".", "_");
  const NodeDevice device(virNodeDeviceLookupByName(connection(), name.c_str()), virNodeDeviceFree);
  expect_libvirt(device && virNodeDeviceReAttach(device.get()) == 0);
}

Hypervisor::Domain Hypervisor::find(const std::string& name) {
  Domain domain(virDomainLookupByName(connection_.get(), name.c_str()), virDomainFree);
  expect_libvirt(domain || virGetLastErrorCode() == VIR_ERR_NO_DOMAIN);
  return domain;
}

Hypervisor::Domain Hypervisor::get(const std::string& name) {
  Domain domain = find(name);
  expect_libvirt(domain != nullptr);
  return domain;
}

Strings Hypervisor::domains() {
  virDomainPtr* list = nullptr;
  const int count = virConnectListAllDomains(connection_.get(), &list, 0);
  Strings names;
  for (const Domain& domain : take_list(list, count, virDomainFree)) {
    names.emplace_back(virDomainGetName(domain.get()));
  }
  return names;
}

void Hypervisor::create_paused(const std::string& xml) {
  const Domain domain(virDomainCreateXML(connection_.get(), xml.c_str(), VIR_DOMAIN_START_PAUSED),
                      virDomainFree);
  expect_libvirt(domain != nullptr);
}

void Hypervisor::resume(const std::string& name) {
  const Domain domain = get(name);
  expect_libvirt(virDomainResume(domain.get()) == 0);
}

void Hypervisor::suspend(const std::string& name) {
  const Domain domain = get(name);
  expect_libvirt(virDomainSuspend(domain.get()) == 0);
}

void Hypervisor::destroy(const std::string& name) {
  if (const Domain domain = find(name)) {
    // It may have ended by itself meanwhile.
    expect_libvirt(virDomainDestroy(domain.get()) == 0 ||
                   virGetLastErrorCode() == VIR_ERR_NO_DOMAIN ||
                   virGetLastErrorCode() == VIR_ERR_OPERATION_INVALID);
  }
}

VmState Hypervisor::state(const std::string& name) {
  const Domain domain = find(name);
  int state = VIR_DOMAIN_NOSTATE;
  if (!domain || virDomainGetState(domain.get(), &state, nullptr, 0) != 0) {
    expect_libvirt(virGetLastErrorCode() == VIR_ERR_NO_DOMAIN);
    return VmState::absent;
  }
  if (state == VIR_DOMAIN_RUNNING || state == VIR_DOMAIN_BLOCKED) {
    return VmState::running;
  }
  return state == VIR_DOMAIN_PAUSED ? VmState::paused : VmState::stopped;
}

bool Hypervisor::was_stopped_on_purpose(const std::string& name) {
  const Domain domain = find(name);
  int state = VIR_DOMAIN_NOSTATE;
  int reason = 0;
  if (!domain || virDomainGetState(domain.get(), &state, &reason, 0) != 0 ||
      state != VIR_DOMAIN_PAUSED || reason == VIR_DOMAIN_PAUSED_SHUTTING_DOWN) {
    return endings_.was_asked_for(name);
  }
  // QEMU stops by itself for an error of KVM or of a device, and libvirt then knows no reason.
  return reason == VIR_DOMAIN_PAUSED_USER || reason == VIR_DOMAIN_PAUSED_DUMP;
}

void Hypervisor::monitor(const std::string& name, const std::string& command) {
  const Domain domain = get(name);
  char* text = nullptr;
  expect_libvirt(virDomainQemuMonitorCommand(domain.get(), command.c_str(), &text, 0) == 0);
  const std::string reply = take_text(text);
  if (contains(reply, "\"error\"")) {
    throw std::runtime_error("QEMU: " + reply);
  }
}

GuestPort Hypervisor::open_port(const std::string& name,
                                const std::function<int(virDomainPtr, virStreamPtr)>& attach) {
  const Domain domain = get(name);
  virStreamPtr stream = virStreamNew(connection_.get(), VIR_STREAM_NONBLOCK);
  expect_libvirt(stream != nullptr);
  GuestPort port(stream);
  expect_libvirt(attach(domain.get(), stream) == 0);
  return port;
}

GuestPort Hypervisor::open_channel(const std::string& name, const std::string& channel) {
  return open_port(name, [&](virDomainPtr domain, virStreamPtr stream) {
    return virDomainOpenChannel(domain, channel.c_str(), stream, VIR_DOMAIN_CHANNEL_FORCE);
  });
}

GuestPort Hypervisor::open_console(const std::string& name) {
  return open_port(name, [](virDomainPtr domain, virStreamPtr stream) {
    return virDomainOpenConsole(domain, nullptr, stream, VIR_DOMAIN_CONSOLE_FORCE);
  });
}

}  // namespace requal
