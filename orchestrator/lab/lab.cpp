#include "orchestrator/lab/lab.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/lab/emulated.hpp"
#include "orchestrator/lab/faults.hpp"
#include "orchestrator/lab/tenant.hpp"
#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal::lab {
namespace {

void set_faults(Transaction& transaction, Host& host, const Strings& faults) {
  auto emulation = decode<Emulation>(host.emulation);
  emulation.faults = faults;
  host.emulation = encode(emulation);
  transaction.save_host(host);
  transaction.audit(host.name, "lab faults set", faults.empty() ? "none" : join(faults));
}

// Its number gives a lab host its serials and addresses, whatever it is called.
std::map<int, std::string> names_by_number(Transaction& transaction) {
  std::map<int, std::string> names;
  for (const std::string& name : FleetBook(transaction).emulated_hosts()) {
    names[decode<Emulation>(transaction.host(name).emulation).number] = name;
  }
  return names;
}

void give_hardware(Host& host, const Emulation& emulation) {
  host.emulation = encode(emulation);
  host.last_seen = emulated_parts(emulation);
}

}  // namespace

void emulate(Transaction& transaction, Host& host) {
  const std::map<int, std::string> names = names_by_number(transaction);
  if (names.empty()) {
    throw InputError("there is no lab; run `requal lab up` on the server's machine first");
  }
  int number = 1;
  while (names.contains(number)) {
    ++number;
  }
  if (number > kMaxHosts) {
    throw InputError(fmt::format("a lab has at most {} hosts", kMaxHosts));
  }
  give_hardware(host,
                {number, decode<Emulation>(transaction.host(names.begin()->second).emulation).kvm});
}

std::unique_ptr<Attachment> attach(const Host& host, const fs::path& host_dir) {
  return host.is_emulated() ? emulated_attachment(decode<Emulation>(host.emulation), host_dir)
                            : physical_attachment(host);
}

Host lab_host(Transaction& transaction, const std::string& name) {
  Host host = transaction.host(name);
  if (!host.is_emulated()) {
    throw InputError(host.name + " is a real host, not one of the lab's");
  }
  return host;
}

Strings faults_of(const Host& host) {
  return host.is_emulated() ? decode<Emulation>(host.emulation).faults : Strings{};
}

Strings bring_up(const Site& site, int count, bool kvm) {
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.write();
  std::map<int, std::string> existing = names_by_number(transaction);
  Strings names;
  for (int number = 1; number <= count; ++number) {
    const std::string& name = names.emplace_back(
        existing.contains(number) ? existing[number] : fmt::format("lab-{}", number));
    if (existing.contains(number)) {
      Host host = transaction.host(name);
      host.emulation = encode(Emulation{number, kvm, faults_of(host)});
      transaction.save_host(host);
      continue;
    }
    if (transaction.find_host(name)) {
      static_cast<void>(lab_host(transaction, name));
    }
    Host host{.name = name, .profile = "lab", .pool = "lab"};
    give_hardware(host, {number, kvm});
    add_host(transaction, host);
  }
  transaction.commit();
  return names;
}

bool inject(const Site& site, const std::string& name, const std::string& fault_name,
            Observer& observer) {
  const Fault fault = fault_named(fault_name);
  recover(site, name, observer);
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.write();
  Host host = lab_host(transaction, name);
  Strings faults = faults_of(host);
  std::erase(faults, fault.name);
  faults.push_back(fault.name);
  set_faults(transaction, host, faults);
  const auto lease = transaction.lease(host.name);
  const bool is_checking = lease && transaction.run(lease->run_id).journal.step == Step::checking;
  transaction.commit();
  const auto& strike = fault.before_boot ? fault.before_boot : fault.during_checks;
  if (!lease || !is_checking || !strike) {
    return false;
  }
  TestVm vm = site.test_vm(host, *lease);
  strike(vm);
  return true;
}

void heal(const Site& site, const std::string& name, Observer& observer) {
  recover(site, name, observer);
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.write();
  Host host = lab_host(transaction, name);
  set_faults(transaction, host, {});
  transaction.commit();
}

Strings take_down(const Site& site, Observer& observer) {
  Store store(site.state_dir, site.actor);
  std::vector<Host> hosts = store.read().hosts();
  std::erase_if(hosts, [](const Host& host) { return !host.is_emulated(); });
  for (const Host& host : hosts) {
    recover(site, host.name, observer);
  }
  // No tenant goes if the lab is to stay.
  for (const Host& host : hosts) {
    Transaction reading = store.read();
    expect_no_run(reading, host);
  }
  for (const Host& host : hosts) {
    remove_tenants(site, host);
  }
  Transaction transaction = store.write();
  Strings names;
  for (const Host& host : hosts) {
    expect_no_run(transaction, host);
    transaction.remove_host(host.name);
    transaction.audit(host.name, "host removed", "the lab was taken down");
    names.push_back(host.name);
  }
  transaction.commit();
  for (const Host& host : hosts) {
    std::error_code worker_still_leaving;
    fs::remove(short_path_to(site.host_dir(host)), worker_still_leaving);
    fs::remove_all(site.host_dir(host), worker_still_leaving);
  }
  return names;
}

}  // namespace requal::lab
