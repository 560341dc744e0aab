#include "orchestrator/fleet/tickets/view.hpp"

#include <fmt/format.h>

#include "orchestrator/store/host_briefs.hpp"
#include "orchestrator/validation/queue/queue.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "results/reports.hpp"

namespace requal::tickets {
namespace {

std::optional<std::string> time_of(int64_t at_ms) {
  constexpr int64_t kYear9999Ms = 253'370'764'800'000;  // a wait with no end in sight
  return at_ms == 0 ? std::nullopt : std::optional(format_time(std::min(at_ms, kYear9999Ms)));
}

DeadlineView deadline_of(const Ticket& ticket, int64_t by_ms, int64_t done_ms, int64_t now_ms) {
  if (ticket.course.resolution == Resolution::voided || is_withheld(ticket, now_ms)) {
    return {.done = time_of(done_ms)};
  }
  return {time_of(by_ms), time_of(done_ms),
          by_ms != 0 && (done_ms != 0 ? done_ms : now_ms) > by_ms};
}

std::string words_for(const DeadlineView& deadline) {
  const std::string missed = deadline.is_missed ? "MISSED: " : "";
  if (deadline.done) {
    return missed + *deadline.done + (deadline.by ? ", due by " + *deadline.by : "");
  }
  return deadline.by ? missed + "due by " + *deadline.by : "";
}

std::string revalidation_of(Transaction& transaction, const HostBrief& host, const Ticket& ticket) {
  const auto request = ticket.state == TicketState::closed && host.state == HostState::unverified
                           ? queue::open_request(transaction, host.name, Origin::ticket)
                           : std::nullopt;
  if (!request) {
    return "";
  }
  if (const std::vector<Hold> holds = transaction.holds(host.name); !holds.empty()) {
    return fmt::format("waits until the hold of {} is lifted", holds.front().owner);
  }
  return request->waits_for.empty() ? "follows" : "waits: " + request->waits_for;
}

std::string words_for(const DeliveryView& delivery) {
  const std::string issue(trim(delivery.issue + " " + delivery.url));
  return fmt::format("{}: {}{}", delivery.tracker,
                     !issue.empty()        ? issue
                     : delivery.has_issue  ? "delivered"
                     : delivery.is_pending ? "not yet delivered"
                                           : "not sent",
                     delivery.trouble.empty() ? "" : "; TROUBLE: " + delivery.trouble);
}

std::vector<Strings> filled(std::vector<Strings> rows) {
  std::erase_if(rows, [](const Strings& row) { return row.at(1).empty(); });
  return rows;
}

}  // namespace

TicketView view_of(Transaction& transaction, const Site& site, const Ticket& ticket) {
  TicketBook book(transaction);
  const TicketSchedule tending = book.tending(ticket.id);
  const HostBrief host =
      ticket.host.empty() ? HostBrief() : HostBriefBook(transaction).brief(ticket.host);
  const TicketCourse& course = ticket.course;
  const int64_t now_ms = unix_now_ms();
  TicketView view{
      .id = ticket.id,
      .key = key_of(ticket),
      .host = host.name,
      .host_state = ticket.host.empty() ? std::nullopt : std::optional(host.state),
      .emulated = host.is_emulated,
      .state = ticket.state,
      .impact = course.impact,
      .title = ticket.title,
      .opened = format_time(ticket.opened_ms),
      .closed = time_of(ticket.closed_ms),
      .withheld_until = time_of(is_withheld(ticket, now_ms) ? course.withheld_until_ms : 0),
      .campaign = course.campaign,
      .response = deadline_of(ticket, course.respond_by_ms, course.responded_ms, now_ms),
      .restore = deadline_of(ticket, course.restore_by_ms, course.restored_ms, now_ms),
      .resolution = course.resolution,
      .resolved_parts = tending.resolved_parts,
      .note = ticket.note,
      .revalidation = revalidation_of(transaction, host, ticket),
      .reproduce = ticket.reproduce};
  for (const TicketFault& fault : ticket.faults) {
    view.findings.push_back({fault.finding, fault.times_seen, fault.run_id,
                             fault.run_id.empty() ? "" : site.run_dir(fault.run_id).string()});
  }
  for (const Delivery& it : book.deliveries(ticket.id)) {
    view.deliveries.push_back({it.tracker, !it.issue.id.empty(), it.issue.name, it.issue.url,
                               it.due_ms != 0, it.trouble.empty() ? it.watch_trouble : it.trouble});
  }
  return view;
}

json::value json_of(const TicketView& view) { return to_json(view); }

TicketView view_from(const json::value& document) { return from_json<TicketView>(document); }

std::vector<Strings> rows_of(const TicketView& view) {
  const std::string parts = view.resolved_parts.empty() ? "" : ": " + join(view.resolved_parts);
  std::vector<Strings> rows{
      {"Ticket", fmt::format("{}, {}, {}", view.id, name_of(view.state), name_of(view.impact))},
      {"Key", view.key},
      {"Host", view.host + (view.emulated ? " (emulated)" : "")},
      {"Opened", view.opened},
      {"Withheld", view.withheld_until ? "until " + *view.withheld_until : ""},
      {"Response", words_for(view.response)},
      {"Restore", words_for(view.restore)},
      {"Closed", view.closed.value_or("")},
      {"Resolution",
       view.resolution == Resolution::unknown ? "" : name_of(view.resolution) + parts},
      {"Note", view.note},
      {"Revalidation", view.revalidation},
      {"Reproduce", view.reproduce}};
  for (const DeliveryView& delivery : view.deliveries) {
    rows.push_back({"Tracker", words_for(delivery)});
  }
  return filled(rows);
}

std::vector<Strings> rows_of(const FindingView& finding) {
  const std::string runs =
      fmt::format("in {} run{}", finding.times_seen, finding.times_seen > 1 ? "s" : "");
  return filled({{"Part", describe_part(finding)},
                 {"Check", finding.check},
                 {"Finding", finding.summary},
                 {"Measured", finding.measured},
                 {"Expected", finding.expected},
                 {"Seen", finding.run.empty() ? "" : runs + ", last in " + finding.run}});
}

}  // namespace requal::tickets
