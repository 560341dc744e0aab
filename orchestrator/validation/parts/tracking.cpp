#include "orchestrator/validation/parts/tracking.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "harness/run_signals.hpp"
#include "orchestrator/store/ticket_records.hpp"
#include "orchestrator/validation/parts/fields.hpp"
#include "orchestrator/validation/parts/part_history.hpp"
#include "orchestrator/validation/parts/wear.hpp"

namespace requal {
namespace {

// One piece of hardware, which a survey may list once for each port or PCI function.
struct Piece {
  Parts parts;
  PartRecord record;  // a new one if its serial was not known

  [[nodiscard]] const Part& first() const { return parts.front(); }
  [[nodiscard]] bool has_name(const std::string& name) const {
    return find_part(parts, name) != nullptr;
  }
  [[nodiscard]] bool is_at(const PartRecord& other) const {
    return other.kind == name_of(first().kind) &&
           std::ranges::count(parts, other.position, &Part::position) > 0;
  }
};

// Otherwise a serial that several parts give is nobody's own. An HCA may sit in two slots.
bool is_one_piece(const Parts& parts) {
  std::set<std::string> devices;
  for (const Part& part : parts) {
    devices.insert(part.position.substr(0, part.position.rfind('.')));
  }
  const PartKind kind = parts.front().kind;
  return std::ranges::count(parts, kind, &Part::kind) == std::ssize(parts) &&
         devices.size() <= (kind == PartKind::hca ? 2U : 1U);
}

std::vector<Piece> pieces_in(PartBook& book, const Parts& parts) {
  std::map<std::string, Parts> by_serial;
  for (const Part& part : parts) {
    if (is_real_serial(part.serial)) {
      by_serial[serial_key(part.serial)].push_back(part);
    }
  }
  std::vector<Piece> pieces;
  for (const auto& [key, same] : by_serial) {
    const PartRecord record = book.find(key).value_or(PartRecord());
    const bool is_a_namesake = record.seen_ms != 0 && record.kind != name_of(same.front().kind);
    if (is_one_piece(same) && !is_a_namesake) {
      pieces.push_back({same, record});
    }
  }
  return pieces;
}

// Where an HCA's product data cannot be read, its node GUID stands for its serial.
bool is_guid(const std::string& serial) {
  return serial.size() == 19 && std::ranges::count(serial, ':') == 3;
}

std::optional<Diagnosis> charge_against(const Piece& piece, const std::string& host) {
  const PartRecord& part = piece.record;
  const std::string clearing = shell_words({"requal", "part", "clear", piece.first().serial});
  const bool has_stayed = part.trust != PartTrust::faulty && part.host == host;
  if (part.trust == PartTrust::sound || (has_stayed && part.trust == PartTrust::may_leave)) {
    return std::nullopt;
  }
  if (has_stayed) {
    return Diagnosis{piece.first().name, DiagnosisType::fail, kPartNotReplaced,
                     fmt::format("ticket {} was closed as replaced, but the part never left this "
                                 "host. Replace it, or close its ticket as reseated or sound",
                                 part.ticket)};
  }
  return Diagnosis{piece.first().name, DiagnosisType::fail, kPartReturned,
                   fmt::format("this part is known to be faulty ({}). Replace it, or if it has "
                               "been repaired, run `{} --reason WHY`",
                               part.fault, clearing)};
}

// By a name that is unique in the run.
std::map<std::string, Diagnosis> charges_in(PartBook& book, const RunHeader& header) {
  std::map<std::string, Diagnosis> charges;
  for (const Piece& piece : pieces_in(book, header.parts)) {
    if (const std::optional<Diagnosis> charge = charge_against(piece, header.host)) {
      charges.emplace(charge->part, *charge);
    }
  }
  Strings listed;
  for (const PartRecord& part : book.list({.host = header.host, .only_faulty = true})) {
    if (part.is_known_by_word() && !header.host.empty()) {
      listed.push_back(fmt::format("{} ({})", describe(part), part.fault));
    }
  }
  if (!listed.empty()) {
    charges.emplace(
        kHostPart,
        Diagnosis{kHostPart, DiagnosisType::fail, kPartReturned,
                  "by the inventory it has a part that is known to be faulty: " + join(listed) +
                      ". Replace it, or if it is not there, run `requal part remove`"});
  }
  return charges;
}

// Brings the book up to one survey of one host.
class Tracker {
 public:
  Tracker(Transaction& transaction, const Host& host, const Parts& parts)
      : host_(host),
        parts_(parts),
        book_(transaction),
        tickets_(transaction),
        log_(transaction, now_ms_),
        pieces_(pieces_in(book_, parts)) {
    // Hosts that are all this machine would pass its parts back and forth.
    std::erase_if(pieces_, [&](const Piece& piece) {
      const bool may_be_twin =
          host.is_this_machine() && piece.record.is_in_a_host() && piece.record.host != host.name;
      const auto other = may_be_twin ? transaction.find_host(piece.record.host) : std::nullopt;
      return other && other->is_this_machine();
    });
  }

  void follow(bool proves_absence) {
    std::vector<PartRecord> unseen = unseen_residents();
    std::vector<const Piece*> newcomers;
    bool uses_spares = false;
    for (Piece& piece : pieces_) {
      if (!piece.record.is_in_a_host() || piece.record.host != host_.name) {
        newcomers.push_back(&piece);
      }
      uses_spares = uses_spares || piece.record.state == PartState::spare;
      see(piece);
    }
    for (PartRecord& old : unseen) {
      const auto heir =
          std::ranges::find_if(newcomers, [&](const Piece* piece) { return piece->is_at(old); });
      if (heir != newcomers.end()) {
        replace(old, (*heir)->record);
      } else if (proves_absence && old.seen_ms != 0 && enum_named<PartKind>(old.kind) &&
                 !may_be_nameless(old)) {
        miss(old);
      }
    }
    if (uses_spares) {
      log_.review_stock();
    }
  }

  void weigh(const JudgedRun& run) {
    for (Piece& piece : pieces_) {
      PartRecord& part = piece.record;
      note_wear(piece, run.record);
      const auto& findings = run.judgement.findings;
      const auto failure = std::ranges::find_if(findings, [&](const Finding& finding) {
        return finding.verdict == Verdict::fail && piece.has_name(finding.part);
      });
      if (failure != findings.end()) {
        part.passed_ms = 0;
        log_.record(
            part, "failed",
            fmt::format("run {}: {}: {}", run.record.header.id, failure->check, failure->summary));
      } else if (has_passed(piece, run.judgement)) {
        if (std::exchange(part.passed_ms, now_ms_) == 0) {
          log_.record(part, "passed", "run " + run.record.header.id);
        } else {
          book_.save(part);
        }
      }
    }
  }

 private:
  void note_wear(Piece& piece, const RunRecord& record) {
    const std::string changes = take_wear(piece.record, record, piece.first().name, now_ms_);
    if (!changes.empty()) {
      log_.announce(piece.record, "worn", fmt::format("run {}: {}", record.header.id, changes));
    } else if (!piece.record.wear.empty()) {
      book_.save(piece.record);
    }
  }

  static bool has_passed(const Piece& piece, const Judgement& judgement) {
    const auto casts_doubt = [&](const Finding& finding) {
      return piece.has_name(finding.part) || finding.part == kHostPart;
    };
    bool was_loaded = false;
    for (const Outcome& outcome : judgement.outcomes) {
      if (piece.has_name(outcome.part)) {
        if (outcome.verdict != Verdict::pass) {
          return false;
        }
        was_loaded = was_loaded || outcome.check != kInventoryCheck;
      }
    }
    return was_loaded && std::ranges::none_of(judgement.findings, casts_doubt) &&
           std::ranges::none_of(judgement.marginal, casts_doubt);
  }

  [[nodiscard]] bool is_seen(const std::string& serial) const {
    return std::ranges::any_of(
        parts_, [&](const Part& part) { return serial_key(part.serial) == serial_key(serial); });
  }

  // With those that only the host's own record remembers, from before the book had it.
  std::vector<PartRecord> unseen_residents() {
    std::vector<PartRecord> residents = book_.last_in(host_.name);
    const bool is_new = residents.empty();
    std::erase_if(residents, [](const PartRecord& part) { return !part.is_in_a_host(); });
    for (const Piece& piece : pieces_in(book_, is_new ? host_.last_seen : Parts())) {
      if (const Part& part = piece.first(); piece.record.serial.empty()) {
        residents.push_back({.serial = part.serial,
                             .kind = name_of(part.kind),
                             .model = part.model,
                             .state = PartState::installed,
                             .host = host_.name,
                             .position = part.position,
                             .slot = part.slot,
                             .emulated = host_.is_emulated()});
      }
    }
    std::erase_if(residents, [&](const PartRecord& part) { return is_seen(part.serial); });
    return residents;
  }

  // Whether it could be one of the parts that gave no serial, since addresses can shift.
  [[nodiscard]] bool may_be_nameless(const PartRecord& old) {
    const std::vector<PartRecord> known = book_.last_in(host_.name);
    return std::ranges::any_of(parts_, [&](const Part& part) {
      const bool is_named = std::ranges::any_of(
          pieces_, [&](const Piece& piece) { return piece.has_name(part.name); });
      const bool is_anothers = part.position != old.position &&
                               std::ranges::count(known, part.position, &PartRecord::position) > 0;
      return name_of(part.kind) == old.kind && !is_named && !is_anothers;
    });
  }

  void see(Piece& piece) {
    PartRecord& part = piece.record;
    const Part& seen = piece.first();
    const bool is_in_place = part.host == host_.name && piece.is_at(part);
    const std::string old_firmware = part.firmware;
    part.serial = printable(trim(seen.serial), 100);
    part.kind = name_of(seen.kind);
    part.reported_model = seen.model.empty() ? part.reported_model : seen.model;
    part.model = part.model.empty() ? part.reported_model : part.model;
    part.firmware = seen.firmware.empty() ? part.firmware : seen.firmware;
    part.emulated = host_.is_emulated();
    // A person's word for its slot gives way to its address, and that is no move.
    if (part.seen_ms == 0 && part.is_in_a_host() && part.host == host_.name) {
      part.position = seen.position;
    }
    part.seen_ms = now_ms_;
    log_.install(part, {host_.name, is_in_place ? part.position : seen.position,
                        is_in_place && seen.slot.empty() ? part.slot : seen.slot});
    if (!old_firmware.empty() && old_firmware != part.firmware) {
      log_.record(part, "flashed", fmt::format("from {} to {}", old_firmware, part.firmware));
    }
    if (part.trust == PartTrust::may_leave) {
      log_.trust_again(part, fmt::format("it was not replaced under ticket {}", part.ticket));
    } else if (part.trust == PartTrust::faulty) {
      log_.announce(part, "returned",
                    fmt::format("it is in {}, and is faulty ({})", place_of(part), part.fault));
    }
  }

  void replace(PartRecord& old, const PartRecord& heir) {
    if (is_guid(old.serial) == is_guid(heir.serial)) {
      log_.swap_out(old, heir);
      return;
    }
    if (old.trust == PartTrust::may_leave) {
      log_.trust_again(old, "nothing shows that it was replaced");
    }
    log_.take_out(old, "its place now goes by " + heir.serial + ", which may be the same card");
  }

  // Where nobody has said that it was replaced, it may only be off its bus still.
  bool is_expected_to_go(const PartRecord& part) {
    if (part.trust != PartTrust::may_leave) {
      return part.trust != PartTrust::sound;
    }
    const std::optional<Ticket> ticket = tickets_.find(part.ticket);
    return ticket && ticket->course.resolution == Resolution::replaced;
  }

  void miss(PartRecord& old) {
    if (is_expected_to_go(old)) {
      log_.take_out(old, "it is no longer in " + place_of(old));
    } else if (old.state == PartState::installed) {
      old.state = PartState::missing;
      log_.announce(old, "missing", "it was not found in " + place_of(old));
    }
  }

  const Host& host_;
  const Parts& parts_;
  const int64_t now_ms_ = unix_now_ms();
  PartBook book_;
  TicketBook tickets_;
  PartHistory log_;
  std::vector<Piece> pieces_;
};

}  // namespace

void charge_returned_parts(Transaction& transaction, RunFolder& folder) {
  const RunRecord record = folder.read();
  const RunHeader& header = record.header;
  if (folder.has_ended() || !header.surveyed) {
    return;
  }
  // The host will owe a pass of this check, or for `health` of those that loaded the part.
  const bool takes_inventory =
      std::ranges::count(header.criteria.checks, kInventoryCheck, &PlannedCheck::name) > 0;
  const std::string check = takes_inventory ? kInventoryCheck : kHealthCheck;
  PartBook book(transaction);
  for (const auto& [name, charge] : charges_in(book, header)) {
    // A process that died here has left the first of these steps.
    const std::string id = fmt::format("{}.serial.{}", check, name);
    const auto begun = std::ranges::find(record.attempts, id, &Attempt::id);
    const Attempt so_far = begun != record.attempts.end() ? *begun : Attempt();
    for (const auto& [is_written, report] :
         std::vector<std::pair<bool, Report>>{{!so_far.check.empty(), AttemptStart{check}},
                                              // It loads no part, so it has no work to prove.
                                              {so_far.scope.alone, AttemptScope{.alone = true}},
                                              {!so_far.diagnoses.empty(), charge},
                                              {so_far.ended, AttemptEnd{Completion::complete}}}) {
      if (!is_written) {
        folder.add({id, report});
      }
    }
  }
}

void track_parts(Transaction& transaction, const Host& host, const JudgedRun& run) {
  if (run.record.header.surveyed) {
    Tracker tracker(transaction, host, run.record.header.parts);
    tracker.follow(run.record.problems.empty());
    tracker.weigh(run);
  }
}

void track_survey(Transaction& transaction, const Host& host, const Parts& parts) {
  Tracker(transaction, host, parts).follow(true);
}

PartDossier dossier_of(Transaction& transaction, const std::string& serial) {
  PartBook book(transaction);
  const PartRecord part = book.find(serial).value_or(PartRecord());
  PartDossier dossier;
  if (!part.warranty_end.empty()) {
    dossier.warranty =
        fmt::format("{} {}{}", part.warranty_end < date_of(unix_now_ms()) ? "ended on" : "until",
                    part.warranty_end, part.vendor.empty() ? "" : ", from " + part.vendor);
  }
  for (const PartEvent& event : book.history(serial)) {
    dossier.history.push_back(
        fmt::format("{} {}: {}", format_time(event.at_ms), event.what, event.text));
  }
  return dossier;
}

}  // namespace requal
