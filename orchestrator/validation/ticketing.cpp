#include "orchestrator/validation/ticketing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/store/event.hpp"
#include "orchestrator/store/ticket_records.hpp"
#include "orchestrator/validation/queue/queue.hpp"
#include "platform/digest.hpp"
#include "results/reports.hpp"

namespace requal {
namespace {

constexpr size_t kMostUnsaid = 16;

void announce(Transaction& transaction, const Ticket& ticket, TicketSchedule& tending,
              const TicketNews& news) {
  tending.is_said_open = is_one_of(news.what, {"opened", "reopened"}) ||
                         (tending.is_said_open && !is_one_of(news.what, {"closed", "voided"}));
  transaction.add_event({.at_ms = unix_now_ms(),
                         .type = "ticket." + news.what,
                         .host = ticket.host,
                         .actor = news.actor,
                         .text = fmt::format("ticket {}: {}", ticket.id, news.text),
                         .data = json::object{{"ticket", ticket.id},
                                              {"key", key_of(ticket)},
                                              {"impact", name_of(ticket.course.impact)},
                                              {"resolution", name_of(ticket.course.resolution)}}});
}

// Nobody can respond to a ticket before they are told of it.
void start_clock(Transaction& transaction, TicketCourse& course, TicketSchedule& tending,
                 int64_t at_ms) {
  const Allowance allowed = TicketBook(transaction).allowance(course.impact);
  tending.clock_ms = std::max(at_ms, course.withheld_until_ms);
  tending.breaches.clear();
  course.respond_by_ms = allowed.respond_ms > 0 ? tending.clock_ms + allowed.respond_ms : 0;
  course.restore_by_ms = allowed.restore_ms > 0 ? tending.clock_ms + allowed.restore_ms : 0;
}

}  // namespace

int64_t file_ticket(Transaction& transaction, Ticket ticket) {
  if (ticket.state == TicketState::closed) {
    ticket.id = transaction.save_ticket(ticket);
    if (ticket.repair_proven) {
      note_back_in_service(transaction, ticket.host);
    }
    return ticket.id;
  }
  TicketBook book(transaction);
  const std::optional<Ticket> before = book.find(ticket.id);
  TicketSchedule tending = book.tending(ticket.id);
  std::string what = "updated";
  if (!before) {
    what = "opened";
    start_clock(transaction, ticket.course, tending, ticket.opened_ms);
  } else if (before->state == TicketState::closed) {
    what = "reopened";  // the outage never ended, so its deadlines stand
    ++tending.reopenings;
    tending.before_reopening = {before->title,         before->reproduce, before->faults,
                                before->closed_ms,     before->note,      before->course,
                                tending.resolved_parts};
    tending.resolved_parts.clear();
  } else if (before->course.impact != ticket.course.impact) {
    what = "escalated";
    ticket.course.responded_ms = 0;
    start_clock(transaction, ticket.course, tending, unix_now_ms());
  }
  ticket.id = transaction.save_ticket(ticket);
  tell_of(transaction, ticket, tending, what, ticket.title);
  book.save_tending(ticket.id, tending);
  return ticket.id;
}

void queue_proof_of_repair(Transaction& transaction, const Ticket& closed) {
  queue::enqueue(transaction, {.host = closed.host,
                               .origin = Origin::ticket,
                               .why = fmt::format("ticket {} was closed", closed.id)});
}

bool undo_reopening(Transaction& transaction, int64_t id, int64_t campaign) {
  TicketBook book(transaction);
  TicketSchedule tending = book.tending(id);
  const std::optional<ClosedTicket> closed = std::exchange(tending.before_reopening, std::nullopt);
  if (!closed || closed->course.campaign == campaign) {
    return false;
  }
  Ticket ticket = transaction.ticket(id);
  ticket.state = TicketState::closed;
  ticket.title = closed->title;
  ticket.reproduce = closed->reproduce;
  ticket.faults = closed->faults;
  ticket.closed_ms = closed->closed_ms;
  ticket.note = closed->note;
  ticket.course = closed->course;
  transaction.save_ticket(ticket);
  --tending.reopenings;
  tending.resolved_parts = closed->resolved_parts;
  queue_proof_of_repair(transaction, ticket);
  tending.unsaid.erase(std::ranges::find(tending.unsaid, "reopened", &TicketNews::what),
                       tending.unsaid.end());
  book.save_tending(id, tending);
  return true;
}

void note_back_in_service(Transaction& transaction, const std::string& host) {
  TicketBook book(transaction);
  for (Ticket& ticket : book.tickets({.host = host})) {
    TicketCourse& course = ticket.course;
    TicketSchedule tending = book.tending(ticket.id);
    // One that an earlier release filed has no clock, and its outage may have ended long ago.
    if (ticket.state == TicketState::closed && course.restored_ms == 0 &&
        course.resolution != Resolution::voided && tending.clock_ms != 0) {
      course.restored_ms = unix_now_ms();
      transaction.save_ticket(ticket);
      tell_of(transaction, ticket, tending, "restored", "its host is back in service");
      book.save_tending(ticket.id, tending);
    }
  }
}

void tell_of(Transaction& transaction, const Ticket& ticket, TicketSchedule& tending,
             const std::string& what, const std::string& text) {
  const TicketNews news{what, transaction.actor(), text};
  if (tending.unsaid.empty() && !is_withheld(ticket, unix_now_ms())) {
    announce(transaction, ticket, tending, news);
    return;
  }
  transaction.audit(ticket.host, "ticket withheld",
                    fmt::format("ticket {}, {}: {}", ticket.id, what, text), {.ticket = ticket.id});
  tending.unsaid.resize(std::min(tending.unsaid.size(), kMostUnsaid - 1));
  tending.unsaid.push_back(news);
}

void end_withholding(Transaction& transaction, Ticket& ticket, TicketSchedule& tending,
                     int64_t now_ms) {
  const std::vector<TicketNews> unsaid = std::exchange(tending.unsaid, {});
  if (unsaid.empty() || ticket.course.resolution == Resolution::voided) {
    return;
  }
  // Its campaign may have ended the wait sooner or later than it first said.
  if (is_one_of(unsaid.front().what, {"opened", "escalated"})) {
    const int64_t until_ms = ticket.course.withheld_until_ms;
    const int64_t start_ms = until_ms > ticket.opened_ms ? until_ms : now_ms;
    for (int64_t* by_ms : {&ticket.course.respond_by_ms, &ticket.course.restore_by_ms}) {
      *by_ms += *by_ms != 0 ? start_ms - tending.clock_ms : 0;
    }
    tending.clock_ms = start_ms;
    transaction.save_ticket(ticket);
  }
  for (const TicketNews& news : unsaid) {
    announce(transaction, ticket, tending, news);
  }
}

bool is_withheld(const Ticket& ticket, int64_t now_ms) {
  return now_ms < ticket.course.withheld_until_ms && ticket.course.resolution != Resolution::voided;
}

bool awaits_proof(const Ticket& ticket) {
  return ticket.state == TicketState::closed && !ticket.repair_proven &&
         ticket.course.impact == Impact::outage && ticket.course.resolution != Resolution::voided;
}

std::string key_of(const Ticket& ticket) {
  const std::string& first_name = ticket.course.first_host_name;
  return "requal-" + content_id(fmt::format("{} {} {}", ticket.id, ticket.opened_ms,
                                            first_name.empty() ? ticket.host : first_name));
}

std::string part_key(const Finding& finding) {
  const std::string& place = finding.position.empty() ? finding.part : finding.position;
  return name_of(finding.kind) + " " + (finding.serial.empty() ? place : finding.serial);
}

Strings parts_named(const std::vector<TicketFault>& faults) {
  Strings keys;
  Strings parts;
  for (const TicketFault& fault : faults) {
    if (const std::string key = part_key(fault.finding); !is_one_of(key, keys)) {
      keys.push_back(key);
      parts.push_back(describe_part(fault.finding));
    }
  }
  return parts;
}

std::string title_for(const std::vector<TicketFault>& faults) {
  // What failed says more than what had only degraded.
  std::vector<TicketFault> failures = faults;
  std::erase_if(failures,
                [](const TicketFault& fault) { return fault.finding.verdict != Verdict::fail; });
  const std::vector<TicketFault>& chief = failures.empty() ? faults : failures;
  return printable(fmt::format("{}: {}", join(parts_named(chief)), chief.at(0).finding.summary),
                   300);
}

std::string describe_resolution(const Ticket& ticket, const TicketSchedule& tending) {
  if (ticket.course.resolution == Resolution::unknown) {
    return "";
  }
  return name_of(ticket.course.resolution) +
         (tending.resolved_parts.empty() ? "" : ": " + join(tending.resolved_parts));
}

}  // namespace requal
