#include "orchestrator/fleet/tenancy.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/drive_admission.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

bool matches(const PermitRule& rule, const Part& drive) {
  return is_one_of(drive.serial, rule.drive_serials) ||
         is_one_of(drive.serial, rule.discarded_serials) ||
         matches_model(rule.drive_models, drive.model);
}

template <class T>
void set_member(std::vector<T>& list, const T& value, bool is_in) {
  std::erase(list, value);
  if (is_in) {
    list.insert(std::ranges::upper_bound(list, value), value);
  }
}

void discard_contents(Transaction& transaction, Host& host, const Part& drive) {
  record_data(host, drive, DriveData::disposable);
  transaction.audit(host.name, "contents discarded", describe(drive));
  demand_erasure(transaction, host);
}

void apply_to_drive(Transaction& transaction, Host& host, const Part& drive, const PermitRule& rule,
                    PermitChange& change) {
  Permits& permits = host.permits;
  if (drive.serial.empty()) {
    for (const std::string& pattern : rule.drive_models) {
      set_member(permits.pending_drive_models[drive.position], pattern, !rule.revokes);
    }
    std::erase_if(permits.pending_drive_models, [](const auto& it) { return it.second.empty(); });
    if (permits.pending_drive_models.contains(drive.position)) {
      change.notes.push_back(describe(drive) +
                             " is on vfio-pci, and is permitted once a run has "
                             "read its serial, if its model matches");
    }
    return;
  }
  if (!matches(rule, drive)) {
    return;
  }
  // A rule for a whole fleet must not catch a drive that the host uses.
  if (!rule.revokes && !drive.in_use_by.empty()) {
    change.skipped.push_back(fmt::format("{} is in use by {}", describe(drive), drive.in_use_by));
    return;
  }
  set_member(permits.drive_serials, drive.serial, !rule.revokes);
  if (is_one_of(drive.serial, rule.discarded_serials)) {
    discard_contents(transaction, host, drive);
  } else if (!rule.revokes && !drive.contents.empty() &&
             data_on(host, drive).value_or(DriveData::unknown) == DriveData::unknown) {
    change.notes.push_back(
        fmt::format("{} holds {} of unknown origin, and is not written to without --discard",
                    describe(drive), drive.contents));
  }
}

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
  set_state(transaction, host, HostState::allocated, "given to " + tenant);
  CampaignBook(transaction).end_recalls(tenant);
  return host;
}

std::optional<std::string> find_allocatable(Transaction& transaction, const std::string& pool) {
  return transaction.first_allocatable(lower(pool));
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

PermitChange apply_permit_rule(Transaction& transaction, Host host, const PermitRule& rule,
                               const Strings& unseen_serials) {
  Permits& permits = host.permits;
  const std::string before = encode(permits);
  PermitChange change{.host = host.name};
  for (const PartKind kind : rule.kinds) {
    set_member(permits.kinds, kind, !rule.revokes);
  }
  for (const Part& drive : parts_of_kinds(host.last_seen, {PartKind::drive})) {
    apply_to_drive(transaction, host, drive, rule, change);
  }
  for (const std::string& serial : unseen_serials) {
    set_member(permits.drive_serials, serial, true);
  }
  for (const std::string& serial : rule.revokes ? rule.drive_serials : Strings{}) {
    std::erase(permits.drive_serials, serial);  // it may be gone from the host
  }
  permits.fills_per_week = rule.fills_per_week.value_or(permits.fills_per_week);
  if (encode(permits) != before) {
    transaction.save_host(host);
    transaction.audit(host.name, "permits changed", encode(permits));
  }
  change.permits = permits;
  return change;
}

}  // namespace requal
