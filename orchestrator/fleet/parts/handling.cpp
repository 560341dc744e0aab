#include "orchestrator/fleet/parts/handling.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/validation/parts/fields.hpp"
#include "orchestrator/validation/parts/part_history.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

constexpr int kMostMinimum = 1'000'000;
constexpr size_t kMostMinimums = 1000;

std::string reason_in(const PartReason& why) {
  const std::string reason = parse_words("reason", why.reason);
  if (reason.empty()) {
    throw InputError("give a reason");
  }
  return reason;
}

PartRecord known_spare(Transaction& transaction, const std::string& serial) {
  PartRecord part = known_part(transaction, serial);
  if (part.state != PartState::spare) {
    throw InputError(
        fmt::format("{} is {}, and no spare; see `requal spare add`", describe(part),
                    part.is_in_a_host() ? "in " + place_of(part) : name_of(part.state)));
  }
  return part;
}

}  // namespace

PartRecord known_part(Transaction& transaction, const std::string& serial) {
  if (auto part = PartBook(transaction).find(serial)) {
    return std::move(*part);
  }
  throw InputError(fmt::format("no part has the serial '{}'; see `requal part list` and `part set`",
                               printable(serial, 100)));
}

PartRecord with_details(Transaction& transaction, const PartDetails& details,
                        std::optional<PartRecord>& stored) {
  const std::string serial = parse_serial(details.serial);
  stored = PartBook(transaction).find(serial);
  PartRecord part = stored.value_or(PartRecord{.serial = serial});
  if (part.kind.empty() && trim(details.kind).empty()) {
    throw InputError(fmt::format("{} is new, and needs a kind, such as gpu, drive or psu", serial));
  }
  if (part.seen_ms == 0 && !trim(details.kind).empty()) {
    const std::string kind = parse_kind(details.kind);
    // Or a bench test would stand for a run.
    part.passed_ms = kind == part.kind ? part.passed_ms : 0;
    part.kind = kind;
  }
  for (const auto& [what, given, field] : {std::tuple{"model", &details.model, &part.model},
                                           {"vendor", &details.vendor, &part.vendor},
                                           {"location", &details.location, &part.location},
                                           {"note", &details.note, &part.note}}) {
    if (const std::string words = parse_words(what, *given); !words.empty()) {
      *field = words;
    }
  }
  if (!details.warranty_end.empty()) {
    part.warranty_end = parse_date(details.warranty_end, DateOrder::unknown);
  }
  return part;
}

bool is_at(const PartRecord& part, const std::string& position) {
  const auto bare = [](const std::string& words) { return join(split(lower(words), " _-#"), ""); };
  const std::string place = bare(position);
  return !place.empty() && !(part.position + part.slot).empty() &&
         is_one_of(place, {bare(part.position), bare(part.slot), bare(part.kind + part.position)});
}

PartRecord set_part(Transaction& transaction, const PartDetails& details) {
  std::optional<PartRecord> before;
  PartRecord part = with_details(transaction, details, before);
  if (before != part) {
    PartHistory log(transaction, unix_now_ms());
    log.record(part, before ? "edited" : "listed", "by hand");
    transaction.audit("", before ? "part edited" : "part listed", describe(part));
    log.review_stock();
  }
  return part;
}

PartRecord condemn_part(Transaction& transaction, const std::string& serial,
                        const PartReason& why) {
  PartRecord part = known_part(transaction, serial);
  const std::string reason = reason_in(why);
  if (part.trust != PartTrust::faulty) {
    PartHistory log(transaction, unix_now_ms());
    log.condemn(part, fmt::format("condemned by {}: {}", transaction.actor(), reason));
    log.review_stock();
  }
  return part;
}

PartRecord clear_part(Transaction& transaction, const std::string& serial, const PartReason& why) {
  PartRecord part = known_part(transaction, serial);
  const std::string reason = reason_in(why);
  if (part.trust == PartTrust::sound) {
    throw InputError(describe(part) + " is not marked as faulty");
  }
  part.cleared_ms = unix_now_ms();
  part.trust = PartTrust::faulty;  // so that it is announced, even if it had yet to leave its host
  PartHistory(transaction, part.cleared_ms).trust_again(part, reason);
  return part;
}

PartRecord remove_part(Transaction& transaction, const std::string& serial, const PartReason& why) {
  PartRecord part = known_part(transaction, serial);
  const std::string reason = reason_in(why);
  if (part.state != PartState::removed) {
    PartHistory log(transaction, unix_now_ms());
    transaction.audit(part.is_in_a_host() ? part.host : "", "part removed",
                      describe(part) + ": " + reason);
    log.take_out(part, reason);
    log.review_stock();
  }
  return part;
}

PartRecord add_spare(Transaction& transaction, const PartDetails& details) {
  std::optional<PartRecord> before;
  PartRecord part = with_details(transaction, details, before);
  if (part.trust != PartTrust::sound) {
    throw InputError(fmt::format("{} is faulty ({}); once it is repaired, run `requal part clear`",
                                 describe(part), part.fault));
  }
  if (part.state == PartState::spare) {
    return set_part(transaction, details);
  }
  PartHistory log(transaction, unix_now_ms());
  transaction.audit(part.is_in_a_host() ? part.host : "", "spare added", describe(part));
  log.shelve(part);
  log.review_stock();
  return part;
}

PartRecord test_spare(Transaction& transaction, const std::string& serial, const BenchTest& test) {
  PartRecord part = known_spare(transaction, serial);
  const std::string note = parse_words("note", test.note);
  const std::string words = "a bench test" + (note.empty() ? "" : ": " + note);
  const std::string result = lower(test.result);
  if (!is_one_of(result, {"pass", "fail"})) {
    throw InputError(unknown_word("result", test.result, {"pass", "fail"}));
  }
  if (result == "pass" && is_checked_by_runs(part.kind)) {
    throw InputError(
        fmt::format("a {} passes only in a run: put it in a host, run `requal qualify`, and `spare "
                    "add` it again",
                    part.kind));
  }
  const int64_t now_ms = unix_now_ms();
  PartHistory log(transaction, now_ms);
  if (result == "fail") {
    log.condemn(part, "failed " + words);
    log.review_stock();
    return part;
  }
  part.passed_ms = now_ms;
  log.record(part, "passed", words);
  transaction.audit("", "spare passed", describe(part) + ": " + words);
  log.review_stock();
  return part;
}

PartRecord use_spare(Transaction& transaction, const std::string& serial, const Fitting& fitting) {
  PartRecord part = known_spare(transaction, serial);
  const Place place{transaction.host(fitting.host).name, parse_words("position", fitting.position)};
  const std::vector<PartRecord> others =
      PartBook(transaction).list({.host = place.host, .kind = part.kind});
  PartHistory log(transaction, unix_now_ms());
  log.install(part, place);
  for (PartRecord old : others) {
    if (is_at(old, place.position)) {
      log.swap_out(old, part);
    }
  }
  log.review_stock();
  return part;
}

StockLevel set_minimum(Transaction& transaction, const StockMinimum& wanted) {
  StockLevel level{.kind = parse_kind(wanted.kind),
                   .model = parse_words("model", wanted.model),
                   .minimum = wanted.minimum};
  if (wanted.minimum < 0 || wanted.minimum > kMostMinimum) {
    throw InputError(fmt::format("a minimum is from 0 to {}", kMostMinimum));
  }
  const auto is_meant = [&](const StockLevel& other) {
    return other.kind == level.kind && lower(other.model) == lower(level.model);
  };
  PartBook book(transaction);
  const std::vector<StockLevel> minimums = book.minimums();
  if (const auto known = std::ranges::find_if(minimums, is_meant); known != minimums.end()) {
    level.is_low = known->is_low && level.minimum > 0;
  } else if (minimums.size() >= kMostMinimums) {
    throw InputError(fmt::format("there are {} minimums already; set one to 0", kMostMinimums));
  }
  book.save_minimum(level);
  transaction.audit("", "minimum set",
                    fmt::format("{}: {}", trim(level.kind + " " + level.model), level.minimum));
  PartHistory(transaction, unix_now_ms()).review_stock();
  const std::vector<StockLevel> levels = stock_levels(transaction);
  const auto now = std::ranges::find_if(levels, is_meant);
  return now != levels.end() ? *now : level;
}

PartFilter part_filter(Transaction& transaction, const std::string& host, const std::string& kind,
                       const std::string& state, bool only_faulty) {
  PartFilter filter{.host = host.empty() ? "" : transaction.host(host).name,
                    .kind = kind.empty() ? "" : parse_kind(kind),
                    .state = enum_named<PartState>(lower(state)),
                    .only_faulty = only_faulty};
  if (!state.empty() && !filter.state) {
    throw InputError(unknown_word("state", state, enum_names<PartState>()));
  }
  return filter;
}

std::vector<PartRecord> all_parts(Transaction& transaction, PartFilter filter) {
  std::vector<PartRecord> parts;
  for (std::vector<PartRecord> page; !(page = PartBook(transaction).list(filter)).empty();) {
    filter.after = page.back().serial;
    std::ranges::move(page, std::back_inserter(parts));
  }
  return parts;
}

}  // namespace requal
