#include "orchestrator/fleet/parts/sheets.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "orchestrator/fleet/parts/handling.hpp"
#include "orchestrator/store/host_briefs.hpp"
#include "orchestrator/validation/parts/part_history.hpp"
#include "platform/csv.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

constexpr size_t kMostRows = 50'000;
constexpr size_t kMostNotes = 20;
const Strings kBlankCells{"-", "n/a", "#n/a", "null"};

// A column of numbers may be saved with decimals, so that slot 2 comes as 2.0 or 2,00.
std::string parse_position(const std::string& cell) {
  const std::string position = parse_words("position", cell);
  const size_t point = position.find_first_not_of("0123456789");
  const bool is_whole = point > 0 && point != std::string::npos &&
                        point == position.find_first_of(".,") &&
                        position.find_first_not_of('0', point + 1) == std::string::npos;
  return position.substr(0, is_whole ? point : std::string::npos);
}

// Of an inventory, those from `firmware` on are written and never read.
Strings columns_of(Sheet sheet) {
  if (sheet == Sheet::spares) {
    return {"serial", "kind", "model", "vendor", "warranty_end", "location", "passed", "note"};
  }
  return {"serial",   "kind", "model",    "vendor", "warranty_end", "host",
          "position", "note", "firmware", "state",  "fault"};
}

Strings cells_of(Sheet sheet, const PartRecord& part) {
  Strings cells{part.serial, part.kind, part.model, part.vendor, part.warranty_end};
  const bool is_placed = part.is_in_a_host();
  if (sheet == Sheet::spares) {
    cells.insert(cells.end(),
                 {part.location, part.passed_ms == 0 ? "" : date_of(part.passed_ms), part.note});
  } else {
    cells.insert(cells.end(), {is_placed ? part.host : "", is_placed ? part.position : "",
                               part.note, part.firmware, name_of(part.state), part.fault});
  }
  return cells;
}

CsvTable parse_sheet(Sheet sheet, std::string_view text, const std::string& file) {
  const Strings columns = columns_of(sheet);
  return parse_csv(
      text, file,
      {{columns.front()},
       {columns.begin() + 1, columns.end()},
       {{"serial", {"serial number", "serial no", "serial nr", "serial num", "sn"}},
        {"kind", {"part type", "type", "category", "component", "part kind"}},
        {"model", {"model name", "model number", "part number", "part no", "pn", "product"}},
        {"vendor", {"supplier", "manufacturer", "make"}},
        {"warranty_end",
         {"warranty ends", "warranty end date", "warranty expiry", "warranty expiry date",
          "warranty expires", "warranty expiration", "warranty expiration date", "warranty until",
          "end of warranty", "warranty"}},
        {"host", {"host name", "server", "node", "installed in"}},
        {"position", {"slot", "bay"}},
        {"location", {"shelf", "bin", "storage location"}},
        {"passed", {"passed on", "date passed", "bench test passed"}},
        {"note", {"notes", "comment", "comments", "remarks"}}},
       kMostRows});
}

std::string cell_of(const CsvRow& row, const std::string& column) {
  const auto found = row.cells.find(column);
  const bool is_blank = found == row.cells.end() || is_one_of(lower(found->second), kBlankCells);
  return is_blank ? "" : found->second;
}

class Importer {
 public:
  Importer(Transaction& transaction, Sheet sheet, fs::path file, DateOrder order)
      : transaction_(transaction),
        sheet_(sheet),
        file_(std::move(file)),
        order_(order),
        book_(transaction),
        log_(transaction, now_ms_) {}

  SheetSummary run(std::string_view text) && {
    const CsvTable table = parse_sheet(sheet_, text, file_);
    summary_.ignored_columns = table.ignored_columns;
    if (order_ == DateOrder::unknown) {
      std::set<std::string> dates;
      for (const CsvRow& row : table.rows) {
        dates.insert({cell_of(row, "warranty_end"), cell_of(row, "passed")});
      }
      order_ = date_order_of({dates.begin(), dates.end()});
    }
    import_rows(file_, table, [&](const CsvRow& row) { take(row); });
    swap_out_the_displaced();
    log_.review_stock();
    if (notes_left_out_ > 0) {
      summary_.notes.push_back(fmt::format("and {} more such rows", notes_left_out_));
    }
    if (summary_.added + summary_.updated > 0) {
      transaction_.audit(
          "", sheet_ == Sheet::spares ? "spares imported" : "parts imported",
          fmt::format("{}: {} added, {} updated", source_, summary_.added, summary_.updated));
    }
    return std::move(summary_);
  }

 private:
  void remark(const CsvRow& row, const PartRecord& part, const std::string& text) {
    if (summary_.notes.size() < kMostNotes) {
      summary_.notes.push_back(fmt::format("line {}: {} {}", row.line, describe(part), text));
    } else {
      ++notes_left_out_;
    }
  }

  void take(const CsvRow& row) {
    std::optional<PartRecord> before;
    PartRecord part =
        with_details(transaction_,
                     {row.cells.at("serial"), cell_of(row, "kind"), cell_of(row, "model"),
                      cell_of(row, "vendor"), "", "", cell_of(row, "note")},
                     before);
    if (const std::string warranty = cell_of(row, "warranty_end"); !warranty.empty()) {
      part.warranty_end = date_in(warranty);
    }
    if (const auto [first, is_new] = line_by_serial_.emplace(serial_key(part.serial), row.line);
        !is_new) {
      throw InputError(fmt::format("'{}' is on line {} too", part.serial, first->second));
    }
    if (!before) {
      // A misspelt kind would be a stock of its own, and would need no run to pass.
      if (kinds_.insert(part.kind).second && !is_common_kind(part.kind) &&
          book_.list({.kind = part.kind, .limit = 1}).empty()) {
        remark(row, part,
               fmt::format("is the first of the kind '{}', which no run sees", part.kind));
      }
      log_.begin_new(part);
      log_.record(part, "listed", "from " + source_);
    }
    if (sheet_ == Sheet::spares) {
      stock(row, part);
    } else {
      place(row, part);
    }
    if (!before) {
      log_.add_new(part);
      ++summary_.added;
    } else if (*before != part) {
      log_.record(part, "edited", "from " + source_);
      ++summary_.updated;
    } else {
      ++summary_.unchanged;
    }
  }

  // Parts are bought in batches, so a long list has few dates.
  const std::string& date_in(const std::string& cell) {
    const auto known = dates_.find(cell);
    return (known != dates_.end() ? known : dates_.emplace(cell, parse_date(cell, order_)).first)
        ->second;
  }

  // A list may be older than what has happened to its parts since.
  void stock(const CsvRow& row, PartRecord& part) {
    const bool has_failed = is_one_of(lower(cell_of(row, "passed")), {"fail", "failed"});
    const int64_t passed_ms = has_failed ? 0 : time_of_pass(cell_of(row, "passed"));
    const std::string location = parse_words("location", cell_of(row, "location"));
    if (part.trust != PartTrust::sound) {
      remark(row, part, "is faulty, and was not stocked");
      return;
    }
    if (part.state == PartState::listed) {
      log_.shelve(part);
    }
    if (part.state != PartState::spare) {
      remark(row, part,
             (part.is_in_a_host() ? "is in " + part.host : "was removed") +
                 (has_failed
                      ? ", and was left as it is; if it has failed, use `requal part condemn`"
                      : ", and was not stocked; if it is on the shelf, use `requal spare add`"));
      return;
    }
    part.location = location.empty() ? part.location : location;
    if (has_failed) {
      fail(row, part);
    }
    if (passed_ms == 0 || part.passed_ms != 0) {
      return;
    }
    if (is_checked_by_runs(part.kind)) {
      remark(row, part, "is untested until it passes in a run");
    } else if (part.cleared_ms != 0) {
      remark(row, part, "was faulty once, so its pass needs `requal spare test`");
    } else {
      part.passed_ms = passed_ms;
      log_.record(part, "passed", "a bench test, by the word of " + source_);
    }
  }

  void fail(const CsvRow& row, PartRecord& part) {
    if (part.cleared_ms != 0) {
      remark(row, part, "was cleared once, so a new failure needs `requal spare test`");
      return;
    }
    log_.condemn(part, "failed a bench test, by the word of " + source_);
    remark(row, part, "has failed, so it is now faulty, and no spare");
  }

  // 0 if it has not passed.
  [[nodiscard]] int64_t time_of_pass(const std::string& cell) const {
    if (is_one_of(lower(cell), {"", "no", "n", "false", "0", "untested"})) {
      return 0;
    }
    if (is_one_of(lower(cell), {"yes", "y", "true", "1", "x", "ok", "pass", "passed"})) {
      return now_ms_;
    }
    const int64_t at_ms = start_of_date_ms(parse_date(cell, order_));
    if (at_ms > now_ms_ + kDayMs) {
      throw InputError(fmt::format("it cannot have passed on {}, in the future", date_of(at_ms)));
    }
    return at_ms;
  }

  void place(const CsvRow& row, PartRecord& part) {
    const std::string host = cell_of(row, "host");
    if (host.empty()) {
      return;
    }
    if (!host_names_.contains(host)) {
      host_names_.emplace(host, HostBriefBook(transaction_).brief(host).name);
    }
    Place place{host_names_.at(host), parse_position(cell_of(row, "position"))};
    const bool is_in_that_host = part.is_in_a_host() && part.host == place.host;
    if (part.state == PartState::spare && part.host == place.host) {
      remark(row, part, "has left that host for the spares; if it is back, use `requal spare use`");
      return;
    }
    const bool turns_up = part.trust == PartTrust::faulty && part.is_known_by_word() &&
                          !was_ever_in(part, place.host);
    const bool awaits_survey = part.trust == PartTrust::may_leave && part.seen_ms != 0;
    if (part.trust != PartTrust::sound && !awaits_survey) {
      remark(row, part,
             turns_up || (is_in_that_host && part.trust == PartTrust::faulty)
                 ? fmt::format("is faulty, and will fail {} at its next run", place.host)
                 : fmt::format("is faulty or was replaced, and must not be in {}", place.host));
      if (!turns_up) {
        return;
      }
    }
    if (part.seen_ms != 0 && part.state != PartState::spare) {
      if (!is_in_that_host) {
        remark(row, part,
               fmt::format("was not placed in {}: by the surveys it {} {}", place.host,
                           part.is_in_a_host() ? "is in" : "has left", part.host));
      }
      return;
    }
    if (!is_in_that_host && was_taken_out_of(part, place.host)) {
      remark(row, part,
             fmt::format("was taken out of {}, and was not put back; if it is back, use `requal "
                         "spare add` and then `requal spare use`",
                         place.host));
      return;
    }
    if (!place.position.empty()) {
      const auto [first, is_new] = claims_[place.host].try_emplace(
          std::pair{part.kind, lower(place.position)}, part.serial, row.line);
      if (!is_new) {
        throw InputError(fmt::format("line {} has a {} at '{}' in {} too", first->second.second,
                                     part.kind, place.position, place.host));
      }
    }
    if (!is_in_that_host || !(place.position.empty() || is_at(part, place.position))) {
      log_.install(part, place);
    }
    if (!place.position.empty() && part.position == place.position) {
      in_their_places_.insert(serial_key(part.serial));
    }
    if (turns_up) {
      log_.announce(part, "returned",
                    fmt::format("it is in {}, and is faulty ({})", place_of(part), part.fault));
    }
  }

  // Then a list that has it there may only be out of date.
  bool was_ever_in(const PartRecord& part, const std::string& host) {
    return part.host == host ||
           std::ranges::count(book_.history(part.serial), host, &PartEvent::host) > 0;
  }

  bool was_taken_out_of(const PartRecord& part, const std::string& host) {
    return !part.host.empty() &&
           ((part.state == PartState::removed && part.host == host) ||
            std::ranges::any_of(book_.history(part.serial), [&](const PartEvent& event) {
              return event.host == host && is_one_of(event.what, {"swapped", "removed", "stocked"});
            }));
  }

  // Last, since a part that has lost its place may be given another further down.
  void swap_out_the_displaced() {
    for (const auto& [host, claims] : claims_) {
      for (const std::string& key : book_.serial_keys_in(host)) {
        if (in_their_places_.contains(key)) {
          continue;
        }
        PartRecord old = known_part(transaction_, key);
        const auto claim = claims.find({old.kind, lower(old.position)});
        if (claim != claims.end() && old.seen_ms == 0 && claim->second.first != old.serial) {
          log_.swap_out(old, known_part(transaction_, claim->second.first));
        }
      }
    }
  }

  // By kind and position: the serial, and its line.
  using Claims = std::map<std::pair<std::string, std::string>, std::pair<std::string, size_t>>;

  Transaction& transaction_;
  const Sheet sheet_;
  const fs::path file_;
  const std::string source_ = printable(file_.filename().string(), 200);
  DateOrder order_;
  const int64_t now_ms_ = unix_now_ms();
  PartBook book_;
  PartHistory log_;
  SheetSummary summary_;
  size_t notes_left_out_ = 0;
  std::unordered_map<std::string, size_t> line_by_serial_;
  std::map<std::string, std::string> dates_;       // by cell
  std::set<std::string> kinds_;                    // of the new parts
  std::set<std::string> in_their_places_;          // keys of serials
  std::map<std::string, std::string> host_names_;  // as the store spells them
  std::map<std::string, Claims> claims_;           // by host
};

}  // namespace

SheetSummary import_sheet(Transaction& transaction, Sheet sheet, const SheetText& given) {
  const DateOrder order = enum_named<DateOrder>(lower(given.dates)).value_or(DateOrder::unknown);
  if (order == DateOrder::unknown && !given.dates.empty()) {
    throw InputError(unknown_word("order of dates", given.dates, {"dmy", "mdy"}));
  }
  const std::string file = given.file.empty() ? "CSV" : printable(given.file, 500);
  return Importer(transaction, sheet, file, order).run(given.text);
}

std::string export_sheet(Transaction& transaction, Sheet sheet, PartFilter filter) {
  filter.state = sheet == Sheet::spares ? PartState::spare : filter.state;
  std::string text = csv_line(columns_of(sheet));
  for (std::vector<PartRecord> page; !(page = PartBook(transaction).list(filter)).empty();
       filter.after = page.back().serial) {
    for (const PartRecord& part : page) {
      text += csv_line(cells_of(sheet, part));
    }
  }
  return text;
}

}  // namespace requal
