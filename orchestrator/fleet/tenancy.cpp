#include "orchestrator/fleet/tenancy.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/validation/parts/tracking.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/passthrough/survey.hpp"
#include "orchestrator/validation/passthrough/tenant_drives.hpp"
#include "orchestrator/validation/passthrough/wiring.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "orchestrator/validation/vm/tenant_vm.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

// Nothing unless it is a campaign's, and its end can leave the host available.
std::optional<Run> run_that_yields(Transaction& transaction, const std::string& host) {
  const auto lease = transaction.lease(host);
  if (!lease || !transaction.holds(host).empty()) {
    return std::nullopt;
  }
  Run run = transaction.run(lease->run_id);
  const bool was_available = std::ranges::any_of(run.journal.hosts, [&](const RunHost& each) {
    return each.name == host && each.prior_state == HostState::available;
  });
  return was_available && decode<Order>(run.order).campaign != 0 ? std::optional(std::move(run))
                                                                 : std::nullopt;
}

}  // namespace

HostReading read_for_adoption(const Site& site, const Host& host, const std::stop_token& stop) {
  TestVm vm = site.test_vm(host, {});
  vm.heed(stop);
  const HostFacts facts = read_facts(vm.inspect_host());
  const Snapshot files(host.uri, facts);
  HostReading reading{.parts = parts_in(files), .vms = facts.domains};
  reading.wiring = wiring_of(reading.parts, facts.devices);
  for (const std::string& name : facts.domains) {
    if (const auto domain = TenantVm(site.worker_of(host), name).describe()) {
      std::ranges::copy(drives_of_domain(domain->xml, reading.parts, files),
                        std::back_inserter(reading.tenants_drives));
    }
  }
  return reading;
}

Host record_adoption(Transaction& transaction, const Host& as_read, const HostReading& reading) {
  if (transaction.host(as_read.name).uri != as_read.uri) {
    throw InputError(as_read.name + " got another URI while it was being read; try again");
  }
  Host host =
      adopt_host(transaction, as_read.name, reading.parts, reading.vms, reading.tenants_drives);
  track_survey(transaction, as_read, reading.parts);
  FleetBook(transaction).add_wiring(host.name, reading.wiring);
  return host;
}

Host adopt_host(Transaction& transaction, const std::string& name, const Parts& parts,
                const Strings& vms, const Strings& tenants_drives) {
  Host host = transaction.host(name);
  expect_no_run(transaction, host);
  if (host.state == HostState::quarantined || host.state == HostState::retired) {
    throw InputError(fmt::format("{} is {}, and adopting is no way around that", host.name,
                                 name_of(host.state)));
  }
  remember_parts(host, parts);
  for (const Part& drive : parts_of_kinds(host.last_seen, {PartKind::drive})) {
    if (is_one_of(drive.position, tenants_drives)) {
      record_data(host, drive, DriveData::tenant);
    } else if (host.state == HostState::unverified && !drive.contents.empty() &&
               data_on(host, drive) == DriveData::tests) {
      record_data(host, drive, std::nullopt);  // no tenant had the host when this was written
    }
  }
  host.vms = vms;
  set_state(transaction, host, HostState::allocated,
            "adopted with " + (vms.empty() ? "no VM" : "the VMs " + join(vms)));
  return host;
}

Host allocate_host(Transaction& transaction, const std::string& name, const std::string& tenant) {
  expect_plain_line("tenant", tenant);
  Host host = transaction.host(name);
  if (host.state == HostState::allocated && host.tenant == tenant) {
    return host;
  }
  expect_no_hold(transaction, host);
  expect_no_run(transaction, host);
  if (host.state != HostState::available) {
    throw InputError(fmt::format("{} is {}{}, and only an available host is allocated", host.name,
                                 name_of(host.state),
                                 host.tenant.empty() ? "" : " to " + host.tenant));
  }
  if (owes_erasure(host)) {
    throw InputError(host.name + " still has its last tenant's data; qualify it first");
  }
  host.tenant = tenant;
  set_state(transaction, host, HostState::allocated, "given to " + tenant, Publicity::event);
  CampaignBook(transaction).end_recalls(tenant);
  return host;
}

std::string host_for_tenant(Transaction& transaction, const std::string& pool,
                            const std::string& tenant) {
  std::optional<std::string> name = transaction.first_allocatable(lower(pool));
  if (!name) {
    name = recall_any_host(transaction, tenant,
                           [&](const Host& host) { return host.pool == lower(pool); });
  }
  if (!name) {
    throw InputError(fmt::format("no host of the pool '{}' is available", printable(pool)));
  }
  return *name;
}

bool recall_host(Transaction& transaction, const std::string& name, const std::string& tenant) {
  constexpr int64_t kKeptFreeMs = 600'000;
  expect_plain_line("tenant", tenant);
  const std::string host = transaction.host(name).name;
  const auto run = run_that_yields(transaction, host);
  if (!run) {
    return false;
  }
  if (CampaignBook book(transaction); book.recalled_for(host, unix_now_ms()).empty()) {
    book.recall(host, tenant, unix_now_ms() + kKeptFreeMs);
  }
  if (transaction.abort_request(run->id).empty()) {
    transaction.request_abort(run->id, fmt::format("{} {}", kRecalled, host));
    transaction.audit(host, "abort requested", fmt::format("run {}: for {}", run->id, tenant),
                      {run->id});
  }
  return true;
}

std::optional<std::string> recall_any_host(Transaction& transaction, const std::string& tenant,
                                           const std::function<bool(const Host&)>& suits) {
  // The tenant's own comes first, then one whose run is ending anyway, and then the newest run.
  std::map<std::tuple<bool, bool, int64_t>, std::string, std::greater<>> choices;
  for (const std::string& host : transaction.leased_hosts()) {
    const std::string claimant = CampaignBook(transaction).recalled_for(host, unix_now_ms());
    const auto run = run_that_yields(transaction, host);
    if (run && is_one_of(claimant, {"", tenant}) && suits(transaction.host(host))) {
      choices[{!claimant.empty(), !transaction.abort_request(run->id).empty(), run->started_ms}] =
          host;
    }
  }
  if (choices.empty()) {
    return std::nullopt;
  }
  recall_host(transaction, choices.begin()->second, tenant);
  return choices.begin()->second;
}

}  // namespace requal
