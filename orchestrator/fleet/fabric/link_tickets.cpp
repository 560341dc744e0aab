#include "orchestrator/fleet/fabric/link_tickets.hpp"

#include <algorithm>

#include "orchestrator/store/ticket_records.hpp"
#include "orchestrator/validation/ticketing.hpp"

namespace requal::fabric {
namespace {

// Far more than this have one cause, and would bury a tracker.
constexpr int kMostOpenLinkTickets = 50;

TicketFault fault_of(const Finding& finding) {
  Strings ends;
  std::ranges::transform(finding.ends, std::back_inserter(ends), [](End end) {
    end.cable.clear();
    return describe(end);
  });
  const auto cabled =
      std::ranges::find_if(finding.ends, [](auto& end) { return !end.cable.empty(); });
  Strings guids;
  std::ranges::transform(finding.ends, std::back_inserter(guids), &End::guid);
  return {{.verdict = Verdict::fail,
           .check = "fabric",
           .part = printable(join(ends, finding.code == code::kSwitchGone ? ", " : " to "), 300),
           .serial = cabled != finding.ends.end() ? cabled->cable : "",
           .position = printable(join(guids, " and "), 300),
           .code = finding.code,
           .summary = printable(finding.summary)}};
}

}  // namespace

void file_link_tickets(Transaction& transaction, std::vector<Finding>& findings, int64_t seen_ms) {
  std::map<std::string, Ticket> tickets;
  int open = 0;
  for (Ticket& ticket : TicketBook(transaction).of_the_fabric(seen_ms)) {
    open += ticket.state == TicketState::open ? 1 : 0;
    tickets[ticket.course.fabric_subject] = std::move(ticket);
  }
  for (Finding& finding : findings) {
    const bool is_outage = finding.code == code::kSwitchGone;
    if (finding.is_of_a_host ||
        (!tickets.contains(finding.subject) && !is_outage && open++ >= kMostOpenLinkTickets)) {
      continue;
    }
    const Ticket fresh{.title = printable(finding.summary, 300),
                       .reproduce = "requal fabric scan",
                       .opened_ms = unix_now_ms(),
                       .course = {.impact = is_outage ? Impact::outage : Impact::degradation,
                                  .fabric_subject = finding.subject}};
    Ticket& ticket = tickets.try_emplace(finding.subject, fresh).first->second;
    const auto is_alike = [&](const TicketFault& fault) {
      return fault.finding.code == finding.code;
    };
    if (ticket.state == TicketState::open && std::ranges::none_of(ticket.faults, is_alike)) {
      ticket.faults.push_back(fault_of(finding));
      ticket.id = file_ticket(transaction, ticket);
    }
    finding.ticket = ticket.id;
  }
}

}  // namespace requal::fabric
