#include "orchestrator/fleet/hosts.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/store/event.hpp"
#include "orchestrator/store/window_records.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

constexpr size_t kMostReasonBytes = 8 * kKiB;

std::string describe_fields(const Host& host) {
  return fmt::format("profile {}, {}, pool {}, {}{}", host.profile,
                     host.uri.empty() ? "no URI" : "URI " + host.uri, host.pool,
                     host.rack.empty() ? "no rack" : "rack " + host.rack,
                     host.serial.empty() ? "" : ", serial " + host.serial);
}

void record_host_change(Transaction& transaction, const Host& host, const std::string& what,
                        const std::string& text, Publicity publicity) {
  if (publicity == Publicity::audit) {
    transaction.audit(host.name, "host " + what, text);
    return;
  }
  announce_change(transaction, host.name, "host." + what, text,
                  {{"pool", host.pool}, {"tenant", host.tenant}});
}

void expect_persons_hold(Transaction& transaction, const std::string& host,
                         const std::string& owner) {
  if (const auto lease = transaction.lease(host); lease && owner == hold_owner(lease->run_id)) {
    throw InputError(
        "a run's own hold lasts until its test VM is seen to be gone; for a host that will never "
        "answer again, see `requal host retire --gone`");
  }
  // The host would stay muted, and miss the validation that the window's end brings.
  if (const auto window = WindowBook(transaction).holding_as(owner, host)) {
    throw InputError(fmt::format(
        "a window's hold lasts as long as the window; `requal window close {}` ends it early",
        *window));
  }
}

}  // namespace

void announce_change(Transaction& transaction, const std::string& host, const std::string& type,
                     const std::string& text, json::object data) {
  transaction.add_event({.at_ms = unix_now_ms(),
                         .type = type,
                         .host = host,
                         .actor = transaction.actor(),
                         .text = text,
                         .data = std::move(data)});
}

void expect_reason(const std::string& of_what, const std::string& reason) {
  if (trim(reason).empty()) {
    throw InputError(of_what + " needs a reason");
  }
  if (reason.size() > kMostReasonBytes) {
    throw InputError(fmt::format("a reason has at most {} bytes", kMostReasonBytes));
  }
}

void set_state(Transaction& transaction, Host& host, HostState state, const std::string& why,
               Publicity publicity) {
  if (host.state != state) {
    record_host_change(transaction, host, name_of(state),
                       fmt::format("{}; it was {}", why, name_of(host.state)), publicity);
  }
  if (host.state == HostState::unverified && state == HostState::allocated) {
    note_back_in_service(transaction, host.name);
  }
  host.state = state;
  transaction.save_host(host);
}

void add_host(Transaction& transaction, Host host, Publicity publicity) {
  expect_name("name", host.name);
  if (const auto known = transaction.find_host(host.name)) {
    throw InputError(fmt::format("there is a host named '{}' already", known->name));
  }
  // A host that had this name has kept the folder that goes with it.
  while (transaction.has_host_in_folder(folder_of(host))) {
    host.folder = content_id(host.name + " " + host.folder);
  }
  transaction.save_host(host);
  record_host_change(transaction, host, "added", describe_fields(host), publicity);
}

bool update_host(Transaction& transaction, const Host& wanted, Publicity publicity) {
  Host host = transaction.host(wanted.name);
  const bool proof_lapses = host.profile != wanted.profile || host.uri != wanted.uri;
  if (!proof_lapses && host.pool == wanted.pool && host.rack == wanted.rack &&
      host.serial == wanted.serial) {
    return false;
  }
  expect_no_run(transaction, host);
  if (host.is_emulated() && !wanted.uri.empty()) {
    throw InputError(host.name + " is a lab host, which has no URI");
  }
  const bool plan_changes =
      transaction.required_plan(host.pool) != transaction.required_plan(wanted.pool);
  if (host.uri != wanted.uri) {
    host.permits = {};  // they were given for another machine's devices
    host.drives.clear();
  }
  host.profile = wanted.profile;
  host.uri = wanted.uri;
  host.pool = wanted.pool;
  host.rack = wanted.rack;
  host.serial = wanted.serial;
  record_host_change(transaction, host, "changed", describe_fields(host), publicity);
  const bool demote = (proof_lapses || plan_changes) && host.state == HostState::available;
  set_state(transaction, host, demote ? HostState::unverified : host.state,
            "its pass was for another profile, URI or plan");
  return true;
}

bool has_left(const Host& host, const std::string& tenant) {
  return !tenant.empty() && host.state != HostState::allocated && host.last_tenant == tenant;
}

Host vacate_host(Transaction& transaction, const std::string& name, const std::string& tenant) {
  Host host = transaction.host(name);
  if (!tenant.empty() && !host.tenant.empty() && host.tenant != tenant) {
    throw InputError(fmt::format("{} is allocated to {}, not {}", host.name, host.tenant,
                                 printable(tenant, 300)));
  }
  if (host.state == HostState::allocated) {
    expect_no_run(transaction, host);
  }
  // A site that does not allocate could give it to the same tenant again, unseen.
  host.last_tenant = host.state != HostState::allocated ? ""
                     : tenant.empty()                   ? host.tenant
                                                        : tenant;
  transaction.audit(host.name, "tenant left", tenant.empty() ? host.tenant : tenant);
  host.tenant.clear();
  host.vms.clear();
  note_departure(host);
  // Vacating is no way around a ticket, and a run that has the host sets its state.
  const bool is_in_use = host.state == HostState::allocated || host.state == HostState::available;
  set_state(transaction, host, is_in_use ? HostState::unverified : host.state, "vacated");
  if (transaction.pool_erases(host.pool)) {
    demand_erasure(transaction, host);
  }
  return host;
}

void demand_erasure(Transaction& transaction, Host& host) {
  owe_erasure(host, transaction.required_plan(host.pool));
  set_state(transaction, host,
            host.state == HostState::available ? HostState::unverified : host.state,
            "its drives are to be erased");
}

void hold_host(Transaction& transaction, const std::string& name, const Hold& hold) {
  expect_name("owner", hold.owner);
  expect_reason("a hold", hold.reason);
  const Host host = transaction.host(name);
  expect_persons_hold(transaction, host.name, hold.owner);
  transaction.place_hold(host.name, hold);
  announce_change(transaction, host.name, "hold.placed",
                  fmt::format("{}: {}", hold.owner, hold.reason),
                  {{"owner", hold.owner}, {"allows_qualify", hold.allows_qualify}});
}

void unhold_host(Transaction& transaction, const std::string& name, const std::string& owner) {
  const Host host = transaction.host(name);
  const std::vector<Hold> holds = transaction.holds(host.name);
  if (std::ranges::count(holds, owner, &Hold::owner) == 0) {
    throw InputError(holds.empty()
                         ? host.name + " is not held"
                         : fmt::format("{} is held by {}, not {}; name the owner with --owner",
                                       host.name, holds.front().owner, printable(owner)));
  }
  expect_persons_hold(transaction, host.name, owner);
  transaction.lift_hold(host.name, owner);
  announce_change(transaction, host.name, "hold.lifted", owner, {{"owner", owner}});
}

void waive_check(Transaction& transaction, const std::string& name, const std::string& check,
                 const std::string& reason) {
  Host host = transaction.host(name);
  expect_reason("a waiver", reason);
  if (std::erase_if(host.owed, [&](const OwedCheck& owed) { return owed.name == lower(check); }) ==
      0) {
    throw InputError(fmt::format("{} owes no pass of '{}'", host.name, printable(check, 80)));
  }
  if (lower(check) == kEraseCheck) {
    note_erasure_waived(host);
  }
  transaction.save_host(host);
  transaction.audit(host.name, "check waived", fmt::format("{}: {}", check, reason));
}

}  // namespace requal
