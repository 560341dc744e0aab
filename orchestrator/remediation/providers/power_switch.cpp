// Power-cycles a host that is empty, and waits for it to come back.
#include <fmt/format.h>

#include "orchestrator/remediation/providers/providers.hpp"
#include "orchestrator/remediation/providers/redfish_power.hpp"
#include "orchestrator/remediation/providers/settings.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

// A host with terabytes of memory takes a quarter of an hour to boot.
constexpr Seconds kUsualPowerDeadline{1800};
constexpr Seconds kLookLimit{60};
constexpr Seconds kHostReturnPoll{5};

providers::PowerCycle command_power_cycle(const Command& given) {
  return [given](const std::string& host, const Deadline& deadline, const std::stop_token& stop) {
    if (host.starts_with('-')) {
      throw std::runtime_error("the host's name would be taken for an option");
    }
    Command command = given;
    command.argv.push_back(host);
    if (const ProcessResult result = run_process(command, deadline.left(), stop);
        !result.succeeded()) {
      throw std::runtime_error(command.argv.front() + " " + result.describe_with_output());
    }
  };
}

class GuardedSwitch final : public remediation::PowerSwitch {
 public:
  GuardedSwitch(providers::PowerCycle cycle, Seconds limit, Site site)
      : cycle_(std::move(cycle)), limit_(limit), site_(std::move(site)) {}

  void cycle(const std::string& name, const std::stop_token& stop) override {
    const Host host = Store(site_.state_dir, site_.actor).read().host(name);
    if (host.is_this_machine()) {
      throw std::runtime_error(host.name + " is this machine, which cannot cut its own power");
    }
    expect_empty(host, stop);
    if (stop.stop_requested()) {
      throw std::runtime_error("it was interrupted");
    }
    const Deadline deadline(limit_);
    cycle_(host.name, deadline, stop);
    while (!answers(host, stop)) {
      if (deadline.passed() || !sleep_for(kHostReturnPoll, stop)) {
        throw TimeoutError(host.name + " is on again, and libvirt there does not answer yet");
      }
    }
  }

 private:
  [[nodiscard]] Strings domains_on(const Host& host, const std::stop_token& stop) const {
    if (host.lacks_uri()) {
      throw std::runtime_error("it has no URI");
    }
    WorkerLink link(site_.worker_of(host));
    link.heed(stop);
    return link.call({VmCall::list}, kLookLimit).host.domains;
  }

  // A host whose libvirt is down, or whose key has changed, still runs its VMs.
  void expect_empty(const Host& host, const std::stop_token& stop) const {
    Strings domains;
    try {
      domains = domains_on(host, stop);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          fmt::format("{} is not power-cycled, since it cannot be seen to have no VM: {}",
                      host.name, error.what()));
    }
    if (!domains.empty()) {
      throw std::runtime_error(fmt::format("{} is not power-cycled, since it has the VM {}",
                                           host.name, printable(join(domains), 500)));
    }
  }

  [[nodiscard]] bool answers(const Host& host, const std::stop_token& stop) const {
    try {
      static_cast<void>(domains_on(host, stop));
      return true;
    } catch (const HostUnreachable&) {
      return false;
    } catch (const TimeoutError&) {
      return false;
    }
  }

  providers::PowerCycle cycle_;
  Seconds limit_;
  Site site_;
};

}  // namespace

std::unique_ptr<remediation::PowerSwitch> make_power_switch(const ConfigNode& settings,
                                                            const fs::path& folder,
                                                            const Site& site) {
  settings.allow_only(
      {"command", "redfish", "credentials", "ca_file", "insecure", "off_for", "deadline"});
  const bool has_command = settings.find("command") != nullptr;
  if (has_command == (settings.find("redfish") != nullptr)) {
    settings.fail("a power switch has one of `redfish` and `command`");
  }
  if (has_command) {
    settings.allow_only({"command", "deadline"});
  }
  return std::make_unique<GuardedSwitch>(
      has_command ? command_power_cycle(command_of(settings.at("command"), folder))
                  : providers::redfish_power_cycle(settings, folder),
      deadline_of(settings, kUsualPowerDeadline), site);
}

}  // namespace requal
