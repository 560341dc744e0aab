#include "orchestrator/fleet/tickets/handling.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "orchestrator/validation/ticketing.hpp"
#include "platform/error.hpp"

namespace requal::tickets {
namespace {

constexpr const char* kAlertCheck = "alert";
constexpr const char* kByHand = "by hand";
constexpr size_t kMostFaults = 64;

// Why the host can have no degradation ticket now; empty if it can.
std::string obstacle_to_opening(const Host& host, const std::optional<Ticket>& newest) {
  if (host.state == HostState::retired) {
    return host.name + " is retired";
  }
  if (newest && newest->state == TicketState::open) {
    const bool has_room =
        newest->course.impact == Impact::degradation && newest->faults.size() < kMostFaults;
    return has_room ? ""
                    : fmt::format("{} has ticket {} open, and a host has one at a time", host.name,
                                  newest->id);
  }
  // That ticket must stay the newest, so that it opens again if the part still fails.
  if (newest && awaits_proof(*newest) && host.state != HostState::allocated &&
      host.state != HostState::available) {
    return fmt::format("the repair of ticket {} is not yet proved; qualify {} first", newest->id,
                       host.name);
  }
  return "";
}

Ticket degradation_of(const Host& host, const std::optional<Ticket>& newest, int64_t now_ms) {
  return newest && newest->state == TicketState::open
             ? *newest
             : Ticket{.host = host.name,
                      .opened_ms = now_ms,
                      .course = {.impact = Impact::degradation}};
}

Part part_called(const Host& host, const std::string& words) {
  const auto known = std::ranges::find_if(host.last_seen, [&](const Part& part) {
    return is_one_of(lower(words), {lower(part.serial), lower(part.uuid), lower(part.name),
                                    lower(part.position)});
  });
  return words.empty()                   ? Part{.name = kHostPart}
         : known != host.last_seen.end() ? *known
                                         : Part{.name = words};
}

// A name such as nvme1 may have moved to another drive since the host was last surveyed.
Finding finding_for(const Host& host, const health::Alert& alert) {
  const auto known = std::ranges::find_if(host.last_seen, [&](const Part& part) {
    return !alert.serial.empty() ? part.serial == alert.serial
                                 : !alert.device.empty() && part.position == alert.device;
  });
  const Part part = known != host.last_seen.end()
                        ? *known
                        : Part{.name = alert.device.empty() ? kHostPart : alert.device,
                               .serial = alert.serial,
                               .uuid = alert.uuid};
  return finding_on(part, Verdict::inconclusive, kAlertCheck, alert.name,
                    alert.description + (alert.line.empty() ? "" : " (" + alert.line + ")"));
}

// An alert that outlasts its ticket gets no other. One that comes back does, though only after a
// week where nothing was done to the part: a restart of its agent brings it back too.
bool is_answered(const Ticket& ticket, const Finding& finding, int64_t since_ms) {
  const bool has_it = std::ranges::any_of(ticket.faults, [&](const TicketFault& fault) {
    return fault.finding.check == kAlertCheck && fault.finding.code == finding.code &&
           part_key(fault.finding) == part_key(finding);
  });
  const Resolution resolution = ticket.course.resolution;
  const bool was_mended = resolution == Resolution::replaced || resolution == Resolution::reseated;
  return has_it && resolution != Resolution::voided &&
         (ticket.state == TicketState::open ||
          since_ms <= ticket.closed_ms + (was_mended ? 0 : kWeekMs));
}

// A degradation that a campaign made an outage is voided with it. What a person had reported is
// still so, and alerts speak for themselves.
void reopen_reports(Transaction& transaction, const Ticket& voided, int64_t now_ms) {
  const Host host = transaction.host(voided.host);
  const std::optional<Ticket> newest = transaction.newest_ticket(host.name);
  Ticket ticket = degradation_of(host, newest, now_ms);
  const size_t had = ticket.faults.size();
  std::ranges::copy_if(voided.faults, std::back_inserter(ticket.faults),
                       [](const TicketFault& fault) { return fault.finding.check == kByHand; });
  if (ticket.faults.size() > had && obstacle_to_opening(host, newest).empty()) {
    ticket.title = title_for(ticket.faults);
    file_ticket(transaction, ticket);
  }
}

int64_t allowed_ms(const std::optional<double>& time_s, int64_t usual_ms) {
  constexpr double kLongestS = 366 * 86'400.0;
  if (time_s && *time_s != 0 && (std::isnan(*time_s) || *time_s < 1 || *time_s > kLongestS)) {
    throw InputError("a deadline is from 1 s to 366 d, or 0 for none");
  }
  return time_s ? std::llround(*time_s * 1000) : usual_ms;
}

// 0 is never.
int64_t sooner(int64_t one_ms, int64_t other_ms) {
  return one_ms == 0 || other_ms == 0 ? one_ms + other_ms : std::min(one_ms, other_ms);
}

// Returns when to look again.
int64_t watch_deadlines(Transaction& transaction, const Ticket& ticket, TicketSchedule& tending,
                        int64_t now_ms) {
  const TicketCourse& course = ticket.course;
  int64_t due_ms = 0;
  for (const auto& [name, by_ms, done_ms] :
       {std::tuple{"response", course.respond_by_ms, course.responded_ms},
        {"restore", course.restore_by_ms, course.restored_ms}}) {
    if (by_ms == 0 || done_ms != 0 || course.resolution == Resolution::voided ||
        is_one_of(name, tending.breaches)) {
      continue;
    }
    if (now_ms <= by_ms) {
      due_ms = sooner(due_ms, by_ms + 1);
      continue;
    }
    tending.breaches.emplace_back(name);
    tell_of(transaction, ticket, tending, "breached",
            fmt::format("the {} deadline of this {} passed at {}", name, name_of(course.impact),
                        format_time(by_ms)));
  }
  return due_ms;
}

}  // namespace

int64_t open_by_hand(Transaction& transaction, const OpenRequest& request) {
  const Host host = transaction.host(request.host);
  const std::string summary(trim(request.summary));
  if (summary.empty() || summary.size() > 1000 || request.part.size() > 253) {
    throw InputError("a ticket needs a summary of at most 1000 bytes, and a part has at most 253");
  }
  const std::optional<Ticket> newest = transaction.newest_ticket(host.name);
  if (const std::string obstacle = obstacle_to_opening(host, newest); !obstacle.empty()) {
    throw InputError(obstacle);
  }
  Ticket ticket = degradation_of(host, newest, unix_now_ms());
  ticket.faults.push_back({finding_on(part_called(host, printable(trim(request.part))),
                                      Verdict::inconclusive, kByHand, "reported", summary)});
  ticket.title = title_for(ticket.faults);
  return file_ticket(transaction, ticket);
}

void acknowledge(Transaction& transaction, int64_t id) {
  Ticket ticket = transaction.ticket(id);
  if (ticket.state == TicketState::closed) {
    throw InputError(fmt::format("ticket {} is closed already", id));
  }
  if (ticket.course.responded_ms == 0) {
    ticket.course.responded_ms = unix_now_ms();
    transaction.save_ticket(ticket);
    TicketBook book(transaction);
    TicketSchedule tending = book.tending(id);
    tell_of(transaction, ticket, tending, "acknowledged", "someone has taken it up");
    book.save_tending(id, tending);
  }
}

Closing closing_for(const Ticket& ticket, const CloseRequest& request) {
  const Strings words{"replaced", "reseated", "sound"};
  const std::string word = lower(trim(request.resolution));
  if (!word.empty() && !is_one_of(word, words)) {
    throw InputError(unknown_word("resolution", word, words));
  }
  const Resolution resolution = enum_named<Resolution>(word).value_or(Resolution::unknown);
  if (resolution == Resolution::unknown && !request.parts.empty()) {
    throw InputError("with a part, give the resolution too: " + join(words));
  }
  if (const Strings parts = parts_named(ticket.faults);
      resolution == Resolution::replaced && request.parts.empty() && parts.size() > 1) {
    throw InputError(fmt::format(
        "ticket {} names several parts; give each that was replaced as a part, or 'all': {}",
        ticket.id, join(parts)));
  }
  return {resolution, request.parts};
}

SiteDeadlines set_deadlines(Transaction& transaction, const SiteDeadlines& changes) {
  TicketBook book(transaction);
  const auto wanted = [&](Impact impact, const AllowedTimes& times) {
    const Allowance now = book.allowance(impact);
    const Allowance next{allowed_ms(times.respond_s, now.respond_ms),
                         allowed_ms(times.restore_s, now.restore_ms)};
    if (next.restore_ms != 0 && next.respond_ms > next.restore_ms) {
      throw InputError(name_of(impact) + ": the time to respond is longer than that to restore");
    }
    return next;
  };
  const auto keep = [&](Impact impact, const AllowedTimes& times, const Allowance& next) {
    const double respond_s = static_cast<double>(next.respond_ms) / 1000;
    const double restore_s = static_cast<double>(next.restore_ms) / 1000;
    if (times.respond_s || times.restore_s) {
      book.set_allowance(impact, next);
      transaction.audit("", "ticket deadlines set",
                        fmt::format("{}: respond in {} s, restore in {} s", name_of(impact),
                                    respond_s, restore_s));
    }
    return AllowedTimes{respond_s, restore_s};
  };
  const Allowance outage = wanted(Impact::outage, changes.outage);
  const Allowance degradation = wanted(Impact::degradation, changes.degradation);
  return {keep(Impact::outage, changes.outage, outage),
          keep(Impact::degradation, changes.degradation, degradation)};
}

bool is_degradation(const health::Alert& alert) {
  return alert.severity == health::Severity::warning && alert.action == health::Fix::none &&
         (alert.hardware || is_one_of(alert.name, {"drive-worn", "gpu-worn",
                                                   "machine-check-corrected", "version-drift"}));
}

std::optional<Ticket> ticket_for_alerts(Transaction& transaction, const std::string& host,
                                        const std::vector<health::Alert>& alerts, int64_t now_ms) {
  const std::optional<Host> known = transaction.find_host(host);
  // Whoever holds a host may have its chassis open.
  if (!known || !transaction.holds(known->name).empty()) {
    return std::nullopt;
  }
  const std::vector<Ticket> earlier = TicketBook(transaction).tickets({.host = known->name});
  const auto newest = earlier.empty() ? std::nullopt : std::optional(earlier.front());
  if (!obstacle_to_opening(*known, newest).empty()) {
    return std::nullopt;
  }
  Ticket ticket = degradation_of(*known, newest, now_ms);
  const size_t had = ticket.faults.size();
  for (const health::Alert& alert : alerts) {
    const Finding finding = finding_for(*known, alert);
    const auto answers = [&](const Ticket& it) { return is_answered(it, finding, alert.since_ms); };
    if (ticket.faults.size() < kMostFaults && !answers(ticket) &&
        std::ranges::none_of(earlier, answers)) {
      ticket.faults.push_back({finding});
    }
  }
  if (ticket.faults.size() == had) {
    return std::nullopt;
  }
  ticket.title = title_for(ticket.faults);
  return ticket;
}

void tend(Transaction& transaction, int64_t id, int64_t now_ms, const Strings& trackers) {
  TicketBook book(transaction);
  std::optional<Ticket> found = book.find(id);
  if (!found) {
    return;
  }
  Ticket& ticket = *found;
  TicketSchedule tending = book.tending(id);
  int64_t due_ms = ticket.course.withheld_until_ms;
  if (!is_withheld(ticket, now_ms)) {
    end_withholding(transaction, ticket, tending, now_ms);
    if (ticket.state == TicketState::closed && tending.is_said_open) {
      const bool is_void = ticket.course.resolution == Resolution::voided;
      tell_of(transaction, ticket, tending, is_void ? "voided" : "closed", ticket.note);
      if (is_void) {
        reopen_reports(transaction, ticket, now_ms);
      }
    }
    due_ms = watch_deadlines(transaction, ticket, tending, now_ms);
    if (ticket.state == TicketState::open || !book.deliveries(id).empty()) {
      for (const std::string& tracker : trackers) {
        book.wake_delivery(id, tracker);
      }
    }
  }
  book.save_tending(id, tending);
  book.set_due(id, due_ms);
}

}  // namespace requal::tickets
