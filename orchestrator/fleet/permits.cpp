#include "orchestrator/fleet/permits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/drive_admission.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

bool rule_matches(const PermitRule& rule, const Part& drive) {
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
  if (!rule_matches(rule, drive)) {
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

PermitChange apply_to_host(Transaction& transaction, Host host, const PermitRule& rule,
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

void expect_sound_rule(const PermitRule& rule) {
  for (const PartKind kind : rule.kinds) {
    if (kind != PartKind::gpu && kind != PartKind::nvswitch && kind != PartKind::hca) {
      throw InputError("a kind to permit is gpu, nvswitch or hca; drives go by serial or model");
    }
  }
  if (rule.revokes && !rule.discarded_serials.empty()) {
    throw InputError("a drive's contents cannot be discarded as its permit is revoked");
  }
  if (!(rule.fills_per_week.value_or(1) > 0)) {
    throw InputError("the fills per week must be a number above 0");
  }
}

// One host's drive on vfio-pci may have any serial. Any other that no host has shown is a slip.
Strings unseen_serials(Transaction& transaction, const Strings& hosts, const PermitRule& rule) {
  Strings unseen = rule.revokes ? Strings{} : rule.drive_serials;
  Strings to_discard = rule.discarded_serials;
  size_t hidden = 0;
  for (auto name = hosts.begin(); name != hosts.end() && !(unseen.empty() && to_discard.empty());
       ++name) {
    for (const Part& drive : parts_of_kinds(transaction.host(*name).last_seen, {PartKind::drive})) {
      std::erase(unseen, drive.serial);
      std::erase(to_discard, drive.serial);
      hidden += drive.serial.empty() && hosts.size() == 1 ? 1 : 0;
    }
  }
  if (!to_discard.empty() || unseen.size() > hidden) {
    throw InputError(
        fmt::format("none of these hosts was last seen with the drive '{}'; `requal host adopt` "
                    "or a run records a host's drives",
                    printable((to_discard.empty() ? unseen : to_discard).front())));
  }
  return unseen;
}

}  // namespace

Strings choose_hosts(Transaction& transaction, const Strings& named, const std::string& pool,
                     const std::string& rack) {
  if (named.empty() && pool.empty() && rack.empty()) {
    throw InputError("name some hosts, or give a pool or a rack");
  }
  Strings names = named.empty() ? FleetBook(transaction).names_in(pool, rack) : Strings();
  for (const std::string& name : named) {
    const Host host = transaction.host(name);
    if (is_one_of(lower(pool), {"", host.pool}) && is_one_of(lower(rack), {"", lower(host.rack)})) {
      names.push_back(host.name);
    }
  }
  if (names.empty()) {
    throw InputError("no host is in that pool and rack");
  }
  return names;
}

std::vector<PermitChange> apply_permit_rule(Transaction& transaction, const Strings& hosts,
                                            const PermitRule& rule) {
  expect_sound_rule(rule);
  const Strings unseen = unseen_serials(transaction, hosts, rule);
  std::vector<PermitChange> changes;
  changes.reserve(hosts.size());
  for (const std::string& name : hosts) {
    changes.push_back(apply_to_host(transaction, transaction.host(name), rule, unseen));
  }
  return changes;
}

}  // namespace requal
