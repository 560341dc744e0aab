#include "orchestrator/fleet/ticket_closing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/parts/handling.hpp"
#include "orchestrator/fleet/parts/resolutions.hpp"
#include "orchestrator/store/ticket_records.hpp"
#include "orchestrator/validation/recovery.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

constexpr size_t kMaxNoteBytes = 8 * kKiB;

std::vector<TicketFault> faults_resolved(Transaction& transaction, const Ticket& ticket,
                                         const Closing& closing) {
  if (closing.parts.empty()) {
    return ticket.faults;
  }
  Strings keys;
  for (const std::string& part : closing.parts) {
    const std::vector<TicketFault> named =
        lower(part) == "all" ? ticket.faults : faults_of_part(transaction, ticket, part);
    if (named.empty()) {
      throw InputError(fmt::format("ticket {} names no part '{}'; it names {}", ticket.id,
                                   printable(part, 80), join(parts_named(ticket.faults))));
    }
    std::ranges::transform(named, std::back_inserter(keys), part_key, &TicketFault::finding);
  }
  std::vector<TicketFault> faults = ticket.faults;
  std::erase_if(
      faults, [&](const TicketFault& fault) { return !is_one_of(part_key(fault.finding), keys); });
  return faults;
}

// A host whose chassis may have been open is to be proved again, but a tenant is never disturbed.
bool is_unverified_by(const Ticket& closed, const Host& host) {
  const bool was_left_alone =
      closed.course.impact == Impact::degradation && closed.course.resolution == Resolution::sound;
  return !was_left_alone && host.state != HostState::allocated && host.state != HostState::retired;
}

}  // namespace

Host close_ticket(Transaction& transaction, int64_t id, const std::string& note,
                  const Closing& closing) {
  Ticket ticket = transaction.ticket(id);
  Host host = ticket.host.empty() ? Host() : transaction.host(ticket.host);
  if (ticket.state == TicketState::closed) {
    throw InputError(fmt::format("ticket {} is closed already", id));
  }
  if (note.size() > kMaxNoteBytes) {
    throw InputError(fmt::format("a note has at most {} bytes", kMaxNoteBytes));
  }
  expect_no_run(transaction, host);
  std::vector<TicketFault> resolved = faults_resolved(transaction, ticket, closing);
  TicketCourse& course = ticket.course;
  ticket.state = TicketState::closed;
  ticket.closed_ms = unix_now_ms();
  ticket.note = note;
  course.resolution = closing.resolution;
  // Someone has judged it, and its campaign ends the wait of open tickets alone.
  course.withheld_until_ms = std::min(course.withheld_until_ms, ticket.closed_ms);
  course.responded_ms = course.responded_ms != 0 ? course.responded_ms : ticket.closed_ms;
  course.restored_ms =
      course.impact == Impact::degradation || ticket.host.empty() ? ticket.closed_ms : 0;
  transaction.save_ticket(ticket);

  const bool is_clear = closing.resolution != Resolution::unknown &&
                        (closing.resolution != Resolution::replaced || !closing.parts.empty() ||
                         parts_named(resolved).size() == 1);
  const bool unverifies = !ticket.host.empty() && is_unverified_by(ticket, host);
  TicketBook book(transaction);
  TicketSchedule tending = book.tending(id);
  tending.resolved_parts = is_clear ? parts_named(resolved) : Strings();
  const std::string outcome = describe_resolution(ticket, tending);
  tell_of(transaction, ticket, tending, "closed",
          outcome.empty() || note.empty() ? outcome + note : outcome + "; " + note);
  book.save_tending(id, tending);
  if (unverifies) {
    set_state(transaction, host, HostState::unverified, "its ticket was closed");
  }
  if (unverifies && closing.validates) {
    queue_proof_of_repair(transaction, ticket);
  }
  ticket.faults = std::move(resolved);
  if (!ticket.host.empty()) {
    note_resolution(transaction, ticket);
  }
  return host;
}

std::vector<TicketFault> faults_of_part(Transaction& transaction, const Ticket& ticket,
                                        const std::string& part) {
  if (part.empty()) {
    return {};
  }
  std::vector<TicketFault> faults = ticket.faults;
  if (ticket.host.empty()) {
    std::erase_if(faults, [&](const TicketFault& fault) {
      return !contains(lower(fault.finding.part + " " + fault.finding.serial), lower(part));
    });
    return faults;
  }
  const Host host = transaction.host(ticket.host);
  std::erase_if(faults, [&](const TicketFault& fault) {
    const Finding& it = fault.finding;
    if (is_one_of(lower(part),
                  {lower(it.serial), lower(it.uuid), lower(it.part), lower(it.position)})) {
      return false;
    }
    const std::optional<PartRecord> blamed = part_blamed(transaction, host, ticket, fault);
    return !blamed || (serial_key(blamed->serial) != serial_key(part) && !is_at(*blamed, part));
  });
  return faults;
}

}  // namespace requal
