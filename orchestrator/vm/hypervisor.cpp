#include "orchestrator/vm/hypervisor.hpp"

#include <array>
#include <cstdlib>
#include <span>

#include <fmt/format.h>
#include <libvirt/libvirt-qemu.h>
#include <libvirt/virterror.h>
#include <unistd.h>

namespace requal {
namespace {

constexpr int kWouldBlock = -2;

void expect(bool succeeded) {
  if (!succeeded) {
    throw std::runtime_error(std::string("libvirt: ") + virGetLastErrorMessage());
  }
}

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

Hypervisor::Hypervisor(const std::string& uri, const fs::path& folder)
    : connection_(virConnectOpen((uri.empty() ? prepare_embedded(folder) : uri).c_str()),
                  virConnectClose) {
  expect(connection_ != nullptr);
}

Hypervisor::Domain Hypervisor::find(const std::string& name) {
  Domain domain(virDomainLookupByName(connection_.get(), name.c_str()), virDomainFree);
  expect(domain || virGetLastErrorCode() == VIR_ERR_NO_DOMAIN);
  return domain;
}

Hypervisor::Domain Hypervisor::get(const std::string& name) {
  Domain domain = find(name);
  expect(domain != nullptr);
  return domain;
}

Strings Hypervisor::domains() {
  virDomainPtr* list = nullptr;
  const int count = virConnectListAllDomains(connection_.get(), &list, 0);
  expect(count >= 0);
  Strings names;
  for (virDomainPtr domain : std::span(list, count)) {
    names.emplace_back(virDomainGetName(domain));
    virDomainFree(domain);
  }
  std::free(static_cast<void*>(list));
  return names;
}

void Hypervisor::create_paused(const std::string& xml) {
  const Domain domain(virDomainCreateXML(connection_.get(), xml.c_str(), VIR_DOMAIN_START_PAUSED),
                      virDomainFree);
  expect(domain != nullptr);
}

void Hypervisor::resume(const std::string& name) {
  const Domain domain = get(name);
  expect(virDomainResume(domain.get()) == 0);
}

void Hypervisor::suspend(const std::string& name) {
  const Domain domain = get(name);
  expect(virDomainSuspend(domain.get()) == 0);
}

void Hypervisor::destroy(const std::string& name) {
  if (const Domain domain = find(name)) {
    // It may have ended by itself meanwhile.
    expect(virDomainDestroy(domain.get()) == 0 || virGetLastErrorCode() == VIR_ERR_NO_DOMAIN ||
           virGetLastErrorCode() == VIR_ERR_OPERATION_INVALID);
  }
}

VmState Hypervisor::state(const std::string& name) {
  const Domain domain = find(name);
  int state = VIR_DOMAIN_NOSTATE;
  if (!domain || virDomainGetState(domain.get(), &state, nullptr, 0) != 0) {
    expect(virGetLastErrorCode() == VIR_ERR_NO_DOMAIN);
    return VmState::absent;
  }
  if (state == VIR_DOMAIN_RUNNING || state == VIR_DOMAIN_BLOCKED) {
    return VmState::running;
  }
  return state == VIR_DOMAIN_PAUSED ? VmState::paused : VmState::stopped;
}

void Hypervisor::monitor(const std::string& name, const std::string& command) {
  const Domain domain = get(name);
  char* text = nullptr;
  expect(virDomainQemuMonitorCommand(domain.get(), command.c_str(), &text, 0) == 0);
  const std::string reply = text;
  std::free(text);
  if (contains(reply, "\"error\"")) {
    throw std::runtime_error("QEMU: " + reply);
  }
}

GuestPort Hypervisor::open_channel(const std::string& name, const std::string& channel) {
  const Domain domain = get(name);
  virStreamPtr stream = virStreamNew(connection_.get(), VIR_STREAM_NONBLOCK);
  expect(stream != nullptr);
  GuestPort port(stream);
  expect(virDomainOpenChannel(domain.get(), channel.c_str(), stream, VIR_DOMAIN_CHANNEL_FORCE) ==
         0);
  return port;
}

}  // namespace requal
