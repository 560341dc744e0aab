#include "orchestrator/fleet/acceptance/packing_list.hpp"

#include <fmt/format.h>

#include "orchestrator/store/part_records.hpp"
#include "orchestrator/validation/parts/fields.hpp"
#include "platform/csv.hpp"
#include "platform/error.hpp"

namespace requal::acceptance {
namespace {

bool is_surveyed(const std::string& kind) { return is_checked_by_runs(kind) || kind == kHostPart; }

// An HCA that shows no serial goes by its GUID, which a list need not have.
bool is_nameless(const PartLine& line) { return line.serial.empty() || contains(line.serial, ":"); }

// A list has "H100 SXM5", and the part "NVIDIA H100 80GB HBM3".
bool names_the_model(const std::string& listed, const std::string& model) {
  return contains(lower(listed), lower(model)) || contains(lower(model), lower(listed)) ||
         std::ranges::any_of(split(lower(listed), " ,/"), [&](const std::string& word) {
           return word.size() > 2 && isalpha(word.front()) != 0 &&
                  word.find_first_of("0123456789") != std::string::npos &&
                  contains(lower(model), word);
         });
}

}  // namespace

std::vector<PackedPart> parse_packing_list(std::string_view csv, const std::string& file) {
  constexpr size_t kMostPacked = 250'000;
  const CsvTable table =
      parse_csv(csv, file,
                {{"serial"},
                 {"host", "kind", "model", "firmware"},
                 {{"serial", {"serial number", "serial no", "sn", "part serial"}},
                  {"host", {"host name", "server name", "node name", "server", "node"}},
                  {"kind", {"type", "part type", "component"}},
                  {"model", {"model name"}},
                  {"firmware", {"firmware version", "fw", "fw version"}}},
                 kMostPacked});
  std::vector<PackedPart> parts;
  std::map<std::string, size_t> lines;
  import_rows(file, table, [&](const CsvRow& row) {
    const auto cell = [&](const char* column) {
      return row.cells.contains(column) ? printable(row.cells.at(column), 200) : "";
    };
    if (!is_real_serial(cell("serial"))) {
      return;  // such as a power cord
    }
    const std::string serial = parse_serial(row.cells.at("serial"));
    if (const auto [first, is_new] = lines.emplace(serial_key(serial), row.line); !is_new) {
      throw InputError(fmt::format("the serial '{}' is on line {} too", serial, first->second));
    }
    parts.push_back({cell("host"), cell("kind").empty() ? "" : parse_kind(cell("kind")), serial,
                     cell("model"), cell("firmware")});
  });
  if (parts.empty()) {
    throw InputError(file + " lists no serial");
  }
  return parts;
}

PackingList::PackingList(std::vector<PackedPart> listed,
                         const std::map<std::string, std::vector<PartLine>>& batch)
    : listed_(std::move(listed)), batch_(batch) {
  for (const PackedPart& part : listed_) {
    if (by_serial_.emplace(serial_key(part.serial), &part).second) {
      by_host_.emplace(lower(part.host), &part);
      listed_kinds_.insert(is_checked_by_runs(part.kind) ? part.kind : "");
    }
  }
  // A vendor may list only the drives, and have its own word for them.
  for (const auto& [host, lines] : batch) {
    for (const PartLine& line : lines) {
      found_in_[serial_key(line.serial)] = host;
      if (by_serial_.contains(serial_key(line.serial))) {
        listed_kinds_.insert(line.kind);
      }
    }
  }
}

PartLine PackingList::compare(const std::string& host, PartLine line) const {
  const auto found = by_serial_.find(serial_key(line.serial));
  if (line.serial.empty() || found == by_serial_.end()) {
    const auto own = by_host_.equal_range(lower(host));
    const bool has_list = own.first != own.second || by_host_.contains("");
    line.match = line.serial.empty() ? Match::unread
                 : has_list && !is_nameless(line) && line.kind != kHostPart &&
                         listed_kinds_.contains(line.kind)
                     ? Match::not_listed
                     : Match::found;
    return line;
  }
  const PackedPart& packed = *found->second;
  Strings differences;
  if (!packed.host.empty() && lower(packed.host) != lower(host)) {
    differences.push_back("it is listed for " + packed.host);
  }
  if (!names_the_model(packed.model, line.model)) {
    differences.push_back("the listed model is " + packed.model);
  }
  if (!packed.firmware.empty() && !line.firmware.empty() &&
      lower(packed.firmware) != lower(line.firmware)) {
    differences.push_back("the listed firmware is " + packed.firmware);
  }
  line.match = differences.empty() ? Match::as_listed : Match::differs;
  line.note = join(differences, "; ");
  if (differences.empty() && !packed.firmware.empty() && line.firmware.empty()) {
    line.match = Match::unread;
    line.note = "its firmware cannot be read";
  }
  return line;
}

std::vector<PartLine> PackingList::compare(const std::string& host) const {
  std::vector<PartLine> lines;
  if (!batch_.contains(host)) {
    return lines;
  }
  for (const PartLine& line : batch_.at(host)) {
    lines.push_back(compare(host, line));
  }
  Strings nameless;  // each may be one of the listed parts of its kind
  for (const PartLine& line : lines) {
    if (is_nameless(line) && is_surveyed(line.kind) &&
        !by_serial_.contains(serial_key(line.serial))) {
      nameless.push_back(line.kind);
    }
  }
  for (auto [at, end] = by_host_.equal_range(lower(host)); at != end; ++at) {
    const PackedPart& packed = *at->second;
    const auto holder = found_in_.find(serial_key(packed.serial));
    if (holder != found_in_.end() && holder->second == host) {
      continue;
    }
    bool is_missing = holder != found_in_.end() || packed.kind.empty() || is_surveyed(packed.kind);
    const auto twin = std::ranges::find_if(
        nameless, [&](const std::string& kind) { return is_one_of(packed.kind, {"", kind}); });
    if (holder == found_in_.end() && twin != nameless.end()) {
      nameless.erase(twin);
      is_missing = false;
    }
    lines.push_back({packed.kind, "", packed.serial, packed.model, packed.firmware,
                     is_missing ? Match::missing : Match::unread,
                     holder != found_in_.end() ? "it is in " + holder->second
                     : is_missing              ? ""
                                               : "it is listed, and its serial cannot be read"});
  }
  return lines;
}

std::vector<PackedPart> PackingList::left_over() const {
  std::set<std::string> hosts;
  for (const auto& [host, lines] : batch_) {
    hosts.insert(lower(host));
  }
  std::vector<PackedPart> parts;
  std::ranges::copy_if(listed_, std::back_inserter(parts), [&](const PackedPart& part) {
    return !hosts.contains(lower(part.host)) && !found_in_.contains(serial_key(part.serial)) &&
           (part.kind.empty() || is_surveyed(part.kind));
  });
  return parts;
}

}  // namespace requal::acceptance
