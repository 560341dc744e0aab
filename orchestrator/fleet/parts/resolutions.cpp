// What the closing of a ticket says of the parts that it names.
#include "orchestrator/fleet/parts/resolutions.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/run_signals.hpp"
#include "orchestrator/fleet/parts/handling.hpp"
#include "orchestrator/validation/parts/fields.hpp"
#include "orchestrator/validation/parts/part_history.hpp"
#include "orchestrator/validation/parts/tracking.hpp"

namespace requal {
namespace {

int64_t time_found_ms(Transaction& transaction, const Ticket& ticket, const TicketFault& fault) {
  return std::max(ticket.opened_ms,
                  transaction.has_run(fault.run_id) ? transaction.run(fault.run_id).ended_ms : 0);
}

bool was_there(const PartRecord& part, int64_t at_ms) {
  return part.placed_ms <= at_ms && (part.is_in_a_host() || part.left_ms > at_ms);
}

// For a part that no survey had seen, a ticket has only someone's word: its serial, or its place.
std::optional<PartRecord> part_called(PartBook& book, const Host& host, const Finding& finding,
                                      int64_t found_ms) {
  std::vector<PartRecord> parts = book.last_in(host.name);
  const std::string key = serial_key(finding.serial.empty() ? finding.part : finding.serial);
  std::erase_if(parts, [&](const PartRecord& part) {
    const bool is_named =
        serial_key(part.serial) == key || (is_at(part, finding.part) && was_there(part, found_ms));
    return !is_named || part.kind == name_of(PartKind::host);
  });
  return parts.size() == 1 ? std::optional(parts.front()) : std::nullopt;
}

// A GPU that has left the bus gives no serial, so its finding has only its place.
std::optional<PartRecord> part_meant(PartBook& book, const Host& host, const Finding& finding,
                                     int64_t found_ms) {
  if (is_real_serial(finding.serial)) {
    const PartRecord as_found{.serial = finding.serial,
                              .kind = name_of(finding.kind),
                              .state = PartState::installed,
                              .host = host.name,
                              .position = finding.position,
                              .slot = finding.slot,
                              .seen_ms = found_ms,
                              .emulated = host.is_emulated()};
    const std::optional<PartRecord> known = book.find(finding.serial);
    // The ticket may be older than the book.
    return known || !book.last_in(host.name).empty() ? known : as_found;
  }
  std::optional<PartRecord> latest;
  for (const PartRecord& part : book.last_in(host.name)) {
    if (was_there(part, found_ms) && part.kind == name_of(finding.kind) && !part.position.empty() &&
        part.position == finding.position && (!latest || part.placed_ms > latest->placed_ms)) {
      latest = part;
    }
  }
  return latest;
}

struct Accused {
  PartRecord part;
  std::string summary;
  bool is_at_fault_itself = false;  // no cable, riser or backplane explains it
  bool has_failed = false;  // a run, and has not passed since in another host or to become a spare
};

struct Accusations {
  std::map<std::string, Accused> by_serial;
  bool names_others = false;  // the host as a whole, or a part that has no serial
};

Accusations accusations_in(Transaction& transaction, const Ticket& ticket) {
  const Host host = transaction.host(ticket.host);
  Accusations all;
  for (const TicketFault& fault : ticket.faults) {
    const Finding& finding = fault.finding;
    const std::optional<PartRecord> part = part_blamed(transaction, host, ticket, fault);
    const int64_t found_ms = time_found_ms(transaction, ticket, fault);
    if (!part || part->cleared_ms > found_ms) {
      all.names_others = true;
      continue;
    }
    Accused& accused =
        all.by_serial.try_emplace(part->serial, Accused{*part, finding.summary}).first->second;
    accused.is_at_fault_itself =
        accused.is_at_fault_itself ||
        (finding.kind != PartKind::hca &&
         (finding.check != kInventoryCheck || finding.code == kPartNotReplaced));
    const bool is_proved =
        part->passed_ms > found_ms && (part->host != host.name || part->state == PartState::spare);
    accused.has_failed = accused.has_failed || (finding.verdict == Verdict::fail && !is_proved);
  }
  return all;
}

std::string closing_of(const Ticket& ticket) {
  const Resolution resolution = ticket.course.resolution;
  return fmt::format("ticket {} was closed{}", ticket.id,
                     resolution == Resolution::unknown ? "" : " as " + name_of(resolution));
}

void note_replacement(PartHistory& log, const Ticket& ticket, Accused accused,
                      bool is_the_only_one) {
  PartRecord& part = accused.part;
  const bool is_still_there = part.is_in_a_host() && part.host == ticket.host;
  part.ticket = ticket.id;
  part.passed_ms = 0;
  part.fault = printable(
      fmt::format("{} in {} under ticket {}: {}",
                  ticket.course.resolution == Resolution::replaced ? "replaced" : "failed",
                  ticket.host, ticket.id, accused.summary),
      300);
  if (is_still_there && is_the_only_one && part.is_known_by_word()) {
    log.mark_faulty(part);
    log.take_out(part, closing_of(ticket));
    return;
  }
  if (is_still_there) {
    // A lab host keeps its serials, whatever is mended in it.
    const bool must_leave = is_the_only_one && accused.is_at_fault_itself && !part.emulated;
    part.trust = must_leave ? PartTrust::must_leave : PartTrust::may_leave;
    log.record(part, "ticket", closing_of(ticket));
    return;
  }
  const bool was_a_spare = part.state == PartState::spare;
  part.state = was_a_spare ? PartState::removed : part.state;
  log.mark_faulty(part);
  if (was_a_spare) {
    log.review_stock();
  }
}

// The faulty part that failed its host has been changed, and no survey will show that.
void take_out_returned(Transaction& transaction, PartHistory& log, const Ticket& ticket) {
  for (PartRecord part : all_parts(transaction, {.host = ticket.host, .only_faulty = true})) {
    if (part.is_known_by_word() && std::ranges::any_of(ticket.faults, [&](const auto& fault) {
          return fault.finding.code == kPartReturned &&
                 contains(fault.finding.summary, describe(part) + " ");
        })) {
      log.take_out(part, closing_of(ticket));
    }
  }
}

}  // namespace

std::optional<PartRecord> part_blamed(Transaction& transaction, const Host& host,
                                      const Ticket& ticket, const TicketFault& fault) {
  PartBook book(transaction);
  const Finding& finding = fault.finding;
  const int64_t found_ms = time_found_ms(transaction, ticket, fault);
  if (finding.kind == PartKind::host) {
    return finding.part == kHostPart ? std::nullopt : part_called(book, host, finding, found_ms);
  }
  const std::optional<PartRecord> part = part_meant(book, host, finding, found_ms);
  return part && part->kind == name_of(finding.kind) ? part : std::nullopt;
}

void note_resolution(Transaction& transaction, const Ticket& ticket) {
  const Resolution resolution = ticket.course.resolution;
  const std::string closing = closing_of(ticket);
  // Nobody has said what was done, so the surveys will: a part that failed and left was the fault.
  const bool is_left_to_surveys =
      resolution == Resolution::unknown && ticket.course.impact == Impact::outage;
  PartHistory log(transaction, unix_now_ms());
  Accusations all = accusations_in(transaction, ticket);
  for (auto& [serial, accused] : all.by_serial) {
    const PartTrust trust = accused.part.trust;
    const bool is_withdrawn =
        trust != PartTrust::sound &&
        (resolution == Resolution::voided
             ? accused.part.ticket == ticket.id
             : trust != PartTrust::faulty && resolution != Resolution::unknown);
    if (resolution == Resolution::replaced && trust != PartTrust::faulty) {
      note_replacement(log, ticket, accused, all.by_serial.size() == 1 && !all.names_others);
    } else if (is_left_to_surveys && trust == PartTrust::sound && accused.has_failed) {
      note_replacement(log, ticket, accused, false);
    } else if (is_withdrawn) {
      log.trust_again(accused.part, closing);
    } else {
      log.record(accused.part, "ticket", closing);
    }
  }
  if (resolution == Resolution::replaced) {
    take_out_returned(transaction, log, ticket);
  }
}

}  // namespace requal
