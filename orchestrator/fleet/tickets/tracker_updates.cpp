#include "orchestrator/fleet/tickets/tracker_updates.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/tickets/view.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "platform/digest.hpp"

namespace requal::tickets {
namespace {

constexpr size_t kMostTextBytes = 20'000;  // Jira takes 32,767 characters

SentState told_of(const Ticket& ticket, const TicketSchedule& tending) {
  SentState told{.state = ticket.state,
                 .impact = ticket.course.impact,
                 .reopenings = tending.reopenings,
                 .is_proven = ticket.repair_proven,
                 .breaches = tending.breaches};
  for (const auto& [finding, run_id, times_seen] : ticket.faults) {
    told.evidence.push_back(content_id(
        join({part_key(finding), finding.check, finding.code, finding.summary, run_id}, "\n")));
  }
  return told;
}

bool has_more(const Strings& now, const Strings& before) {
  return std::ranges::any_of(now, [&](const std::string& it) { return !is_one_of(it, before); });
}

std::optional<LetterKind> change_between(const SentState& before, const SentState& now,
                                         bool is_void) {
  if (now.state == TicketState::closed) {
    if (before.state == TicketState::open) {
      return is_void ? LetterKind::voided : LetterKind::closed;
    }
    if (now.is_proven && !before.is_proven) {
      return LetterKind::restored;
    }
  } else if (before.state == TicketState::closed || before.reopenings != now.reopenings) {
    return LetterKind::reopened;
  } else if (before.impact != now.impact) {
    return LetterKind::escalated;
  } else if (has_more(now.evidence, before.evidence)) {
    return LetterKind::updated;
  }
  return has_more(now.breaches, before.breaches) ? std::optional(LetterKind::overdue)
                                                 : std::nullopt;
}

const char* opening_of(LetterKind kind, const TicketView& view) {
  if (kind == LetterKind::opened && view.host.empty()) {
    return "This is a fault of the fabric, and of no host. Close this after the repair.";
  }
  switch (kind) {
    case LetterKind::opened:
      return view.impact == Impact::outage
                 ? "This host is out of service. Close this after the repair, and it is validated."
                 : "This host has degraded. It may stay in service until its next maintenance.";
    case LetterKind::updated:
      return "There is new evidence.";
    case LetterKind::escalated:
      return "The host has now failed, and is out of service.";
    case LetterKind::overdue:
      return "A deadline has passed.";
    case LetterKind::closed:
      return "The ticket was closed in requal.";
    case LetterKind::voided:
      return "The ticket is withdrawn: it should not have been filed, and needs no work.";
    case LetterKind::reopened:
      return "The part has failed again, so the repair did not hold.";
    case LetterKind::restored:
      return "The host has passed, and is back in service.";
  }
  return "";
}

Strings lines_of(const TrackerUpdate& update, const TicketView& view, const SentState& before) {
  Strings lines{opening_of(update.kind, view)};
  size_t bytes = 0;
  const auto add = [&](const std::vector<Strings>& rows) {
    lines.emplace_back();
    for (const Strings& row : rows) {
      lines.push_back(fmt::format("{:<13}{}", row.at(0), printable(row.at(1), 1000)));
      bytes += lines.back().size();
    }
  };
  add(rows_of(view));
  for (size_t at = 0; at < view.findings.size(); ++at) {
    if (bytes > kMostTextBytes) {
      add({{"More", fmt::format("requal ticket show {}", view.id)}});
      break;
    }
    if (!is_one_of(update.told.evidence.at(at), before.evidence)) {
      add(rows_of(view.findings[at]));
    }
  }
  return lines;
}

}  // namespace

std::optional<TrackerUpdate> next_update(Transaction& store, const Site& site, const Ticket& ticket,
                                         const Delivery& delivery) {
  const SentState now = told_of(ticket, TicketBook(store).tending(ticket.id));
  const Resolution resolution = ticket.course.resolution;
  const bool is_new = delivery.issue.id.empty();
  const std::optional<LetterKind> kind =
      !is_new ? change_between(delivery.told, now, resolution == Resolution::voided)
      : ticket.state == TicketState::open ? std::optional(LetterKind::opened)
                                          : std::nullopt;
  if (!kind) {
    return std::nullopt;
  }
  TicketView view = view_of(store, site, ticket);
  view.deliveries.clear();
  TrackerUpdate update{
      .id = fmt::format(
          "{}-{}", view.key,
          is_new ? "0" : content_id(fmt::format("{} {}", delivery.letters, encode(now)))),
      .key = view.key,
      .kind = *kind,
      .resolution = resolution,
      .title = fmt::format("{}{}: {}", view.host.empty() ? "fabric" : printable(view.host, 100),
                           view.emulated ? " (emulated)" : "", view.title),
      .ticket = json_of(view),
      .told = now};
  update.lines = lines_of(update, view, is_new ? SentState() : delivery.told);
  return update;
}

}  // namespace requal::tickets
