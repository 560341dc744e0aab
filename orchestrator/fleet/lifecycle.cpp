#include "orchestrator/fleet/lifecycle.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/host_list.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/store/acceptance_records.hpp"
#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/store/job_records.hpp"
#include "orchestrator/store/ticket_records.hpp"
#include "orchestrator/store/window_records.hpp"
#include "orchestrator/validation/parts/part_history.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "orchestrator/validation/queue/queue.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "platform/digest.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

std::string host_command(const Strings& words) {
  return "`requal host " + shell_words(words) + "`";
}

// A run holds a host only once a try at removing its test VM has failed.
bool is_held_by_its_run(Transaction& transaction, const Lease& lease) {
  return std::ranges::count(transaction.holds(lease.host), hold_owner(lease.run_id), &Hold::owner) >
         0;
}

// Ending the lease also fences off a process that is trying to recover the run.
void give_up_stuck_run(Transaction& transaction, const Lease& lease) {
  Run run = transaction.run(lease.run_id);
  Journal& journal = run.journal;
  RunHost& member = *std::ranges::find(journal.hosts, lease.host, &RunHost::name);
  member.may_have_vm = false;
  member.given_back = true;
  if (&member == &journal.hosts.front() && !run.verdict) {
    run.verdict = Verdict::inconclusive;
    run.ended_ms = unix_now_ms();
  }
  journal.step = journal.leased_hosts().empty() ? Step::finished : Step::held;
  journal.pending.clear();
  transaction.save_run(run);
  transaction.lift_hold(lease.host, hold_owner(run.id));
  transaction.end_lease(lease);
  transaction.audit(
      lease.host, "run given up",
      fmt::format("run {}: its host is gone, so its test VM was never seen to end and "
                  "no after hook is owed",
                  run.id),
      {run.id});
}

void cancel_validations(Transaction& transaction, const std::string& host, const std::string& why) {
  for (const ValidationRequest& request : QueueBook(transaction).open_for(host)) {
    queue::cancel(transaction, request.id, why);
  }
}

// A request that has started may have no run yet, and works by the host's name.
void expect_no_validation(Transaction& transaction, const Host& host) {
  expect_no_run(transaction, host);
  for (const std::string& other : transaction.leased_hosts()) {
    const std::string run = transaction.lease(other).value_or(Lease()).run_id;
    if (transaction.run(run).journal.hosts.front().name == host.name) {
      throw InputError(fmt::format("its run {} still has the peer {}; see {}", run, other,
                                   host_command({"recover", other})));
    }
  }
  queue::drop_if_commands_died(transaction, host.name);
  for (const ValidationRequest& request : QueueBook(transaction).open_for(host.name)) {
    if (request.state == RequestState::running) {
      throw InputError(
          fmt::format("{} is being validated; try again once that has ended", host.name));
    }
  }
}

std::vector<Ticket> tickets_of_host(Transaction& transaction, const std::string& host) {
  return TicketBook(transaction).tickets({.host = host, .limit = INT32_MAX});
}

// Its issue would stay open for ever. After a day, the tracker itself is taken to be gone.
void expect_trackers_told(Transaction& transaction, const Ticket& ticket) {
  for (const Delivery& delivery : TicketBook(transaction).deliveries(ticket.id)) {
    if (!delivery.issue.id.empty() && delivery.told.state == TicketState::open &&
        unix_now_ms() - ticket.closed_ms < kDayMs) {
      throw InputError(
          fmt::format("{} has yet to hear that ticket {} is closed; try again once it has",
                      delivery.tracker, ticket.id));
    }
  }
}

void expect_removable(Transaction& transaction, const Host& host) {
  expect_no_validation(transaction, host);
  const bool was_never_used =
      host.state == HostState::unverified && transaction.runs(host.name, 1).empty() &&
      transaction.holds(host.name).empty() && !transaction.newest_ticket(host.name);
  if (host.state != HostState::retired && !was_never_used) {
    throw InputError(fmt::format("{} is {}; retire it first, with {}", host.name,
                                 name_of(host.state),
                                 host_command({"retire", host.name, "--reason", "..."})));
  }
  for (const Ticket& ticket : tickets_of_host(transaction, host.name)) {
    if (ticket.state == TicketState::open) {
      throw InputError(fmt::format("{} has ticket {} open; close it first", host.name, ticket.id));
    }
    expect_trackers_told(transaction, ticket);
  }
  // Added again, it would owe nothing.
  if (owes_erasure(host)) {
    throw InputError(
        fmt::format("{} may still have a tenant's data. Once its drives are erased or destroyed, "
                    "say so with {}",
                    host.name, host_command({"waive", host.name, kEraseCheck, "--reason", "..."})));
  }
}

void follow_in_deliveries(Transaction& transaction, const std::string& name,
                          const std::string& new_name) {
  AcceptanceBook book(transaction);
  for (const std::string& delivery : book.names(false)) {
    Acceptance it = book.find(delivery).value_or(Acceptance());
    const auto host = std::ranges::find(it.hosts, name, &AcceptedHost::name);
    if (host == it.hosts.end()) {
      continue;
    }
    if (it.is_open()) {
      throw InputError(fmt::format("the delivery {} is under way; try again at its end", delivery));
    }
    host->name = new_name;
    it.spec.hosts = replace_in_host_list(it.spec.hosts, name, new_name);
    for (PackedPart& part : it.packing_list) {
      part.host = lower(part.host) == lower(name) ? new_name : part.host;
    }
    book.save(it);
  }
}

// A campaign is refused if its list names an unknown host, so each list must follow.
void follow_in_host_lists(Transaction& transaction, const std::string& name,
                          const std::string& new_name) {
  CampaignBook campaigns(transaction);
  for (CampaignSchedule& schedule : campaigns.schedules()) {
    const std::string list = replace_in_host_list(schedule.spec.hosts, name, new_name);
    // An empty list would mean every host.
    if (list.empty() && !schedule.spec.hosts.empty()) {
      throw InputError(fmt::format("{} is the only host of the schedule '{}'; remove that first",
                                   name, schedule.name));
    }
    if (std::exchange(schedule.spec.hosts, list) != list) {
      campaigns.save(schedule);
    }
  }
  if (new_name.empty()) {
    return;
  }
  follow_in_deliveries(transaction, name, new_name);
  for (Campaign& campaign : campaigns.open()) {
    const std::string list = replace_in_host_list(campaign.spec.hosts, name, new_name);
    if (campaign.spec.kind == CampaignKind::groups && campaigns.member(campaign.id, name)) {
      throw InputError(
          fmt::format("campaign {} has it in groups; try again at its end", campaign.id));
    }
    if (!campaign.cursor.empty() &&
        (!campaign.is_enrolled || campaign.state == CampaignState::voiding)) {
      throw InputError(fmt::format(
          "campaign {} is going through its hosts by name; try again once it has", campaign.id));
    }
    if (std::exchange(campaign.spec.hosts, list) != list) {
      campaigns.save(campaign);
    }
  }
  WindowBook windows(transaction);
  for (Window& window : windows.list({.only_live = true, .limit = INT32_MAX})) {
    const std::string list = replace_in_host_list(window.hosts, name, new_name);
    if (window.state == WindowState::opening || window.state == WindowState::closing) {
      throw InputError(fmt::format(
          "window {} is going through its hosts by name; try again once it has", window.id));
    }
    if (std::exchange(window.hosts, list) != list) {
      windows.save(window);
    }
  }
}

void follow_as_named_peer(Transaction& transaction, const std::string& name,
                          const std::string& new_name) {
  QueueBook book(transaction);
  for (ValidationRequest& request : book.open()) {
    for (std::string& peer : request.choices.peers) {
      if (lower(peer) != lower(name)) {
        continue;
      }
      if (request.state == RequestState::running) {
        throw InputError(
            fmt::format("{} is the peer in a validation of {}; try again once that has ended", name,
                        request.host));
      }
      peer = new_name;
      book.save(request);
    }
  }
}

}  // namespace

void retire_host(Transaction& transaction, const std::string& name, const std::string& reason,
                 bool is_gone) {
  expect_reason("retiring a host", reason);
  Host host = transaction.host(name);
  if (const auto lease = transaction.lease(host.name);
      lease && is_held_by_its_run(transaction, *lease)) {
    if (!is_gone) {
      throw InputError(
          fmt::format("the test VM of {} was not seen to end. Run {}, or give --gone if the host "
                      "will never answer again",
                      host.name, host_command({"recover", host.name})));
    }
    give_up_stuck_run(transaction, *lease);
  }
  expect_no_run(transaction, host);
  if (host.state == HostState::allocated) {
    if (!is_gone) {
      throw InputError(fmt::format("{} is allocated; vacate it first", host.name));
    }
    host = vacate_host(transaction, host.name, "");
  }
  cancel_validations(transaction, host.name, "the host was retired");
  host.unsettled = {};
  set_state(transaction, host, HostState::retired, reason, Publicity::event);
}

void reinstate_host(Transaction& transaction, const std::string& name, const std::string& reason) {
  expect_reason("reinstating a host", reason);
  Host host = transaction.host(name);
  if (host.state != HostState::retired) {
    throw InputError(fmt::format("{} is {}, and not retired", host.name, name_of(host.state)));
  }
  const auto ticket = transaction.newest_ticket(host.name);
  const bool has_outage =
      ticket && ticket->state == TicketState::open && ticket->course.impact == Impact::outage;
  announce_change(transaction, host.name, "host.reinstated", reason);
  set_state(transaction, host, has_outage ? HostState::quarantined : HostState::unverified,
            "it was reinstated");
}

void forget_host(Transaction& transaction, const std::string& name) {
  const Host host = transaction.host(name);
  expect_removable(transaction, host);
  follow_in_host_lists(transaction, host.name, "");
  cancel_validations(transaction, host.name, "the host was removed");
  // Or they would speak for the next host of this name.
  for (Token& token : FleetBook(transaction).tokens_of(host.name)) {
    if (token.revoked_ms == 0) {
      token.revoked_ms = unix_now_ms();
      transaction.update_token(token);
      announce_change(transaction, host.name, "token.revoked",
                      token.name + ", whose host was removed");
    }
  }
  PartHistory history(transaction, unix_now_ms());
  for (PartRecord& part : PartBook(transaction).last_in(host.name)) {
    if (part.is_in_a_host()) {
      history.take_out(part, "with its host");
    }
  }
  transaction.remove_host(host.name);
  announce_change(transaction, host.name, "host.removed", "it was " + name_of(host.state));
}

void rename_host(Transaction& transaction, const std::string& name, const std::string& new_name) {
  expect_name("name", new_name);
  Host host = transaction.host(name);
  if (const auto other = transaction.find_host(new_name);
      other && (other->name != host.name || host.name == new_name)) {
    throw InputError(fmt::format("there is a host named '{}' already", other->name));
  }
  expect_no_validation(transaction, host);
  if (JobRecords(transaction).withdrawal(host.name)) {
    throw InputError(fmt::format(
        "the bare-metal node {} is cordoned under that name until the host passes", host.name));
  }
  follow_in_host_lists(transaction, host.name, new_name);
  follow_as_named_peer(transaction, host.name, new_name);
  for (Ticket& ticket : tickets_of_host(transaction, host.name)) {
    std::string& first_name = ticket.course.first_host_name;
    first_name = first_name.empty() ? host.name : first_name;
    ticket.reproduce = replace_all(ticket.reproduce, shell_words({"qualify", host.name}) + " ",
                                   shell_words({"qualify", new_name}) + " ");
    transaction.save_ticket(ticket);
  }
  // Its worker, and a lab host's drives, stay where they are.
  host.folder = folder_of(host);
  transaction.save_host(host);
  transaction.rename_host(host.name, new_name);
  announce_change(transaction, new_name, "host.renamed", "it was " + host.name,
                  {{"old_name", host.name}});
}

}  // namespace requal
