#include "orchestrator/fleet/acceptance/packing_list.hpp"

#include <fmt/format.h>

#include "orchestrator/store/part_records.hpp"
#include "platform/csv.hpp"
#include "platform/error.hpp"

namespace requal::acceptance {

std::vector<PackedPart> parse_packing_list(std::string_view csv, const std::string& file) {
  constexpr size_t kMostPacked = 250'000;
  const CsvTable table =
      parse_csv(csv, file,
                {{"serial"},
                 {"host", "kind", "model", "firmware"},
                 {{"serial", {"serial number", "serial no", "sn", "part serial"}},
                  {"host", {"host name", "server name", "node name", "server", "node", "name"}},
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
    const std::string serial = cell("serial");
    if (serial.empty()) {
      throw InputError("the serial is empty");
    }
    if (const auto [first, is_new] = lines.emplace(serial_key(serial), row.line); !is_new) {
      throw InputError(fmt::format("the serial '{}' is on line {} too", serial, first->second));
    }
    parts.push_back({cell("host"), lower(cell("kind")), serial, cell("model"), cell("firmware")});
  });
  return parts;
}

PackingList::PackingList(std::vector<PackedPart> listed,
                         const std::map<std::string, std::vector<PartLine>>& batch)
    : listed_(std::move(listed)), batch_(batch) {
  for (const PackedPart& part : listed_) {
    if (by_serial_.emplace(serial_key(part.serial), &part).second) {
      by_host_.emplace(lower(part.host), &part);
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
    line.match = line.serial.empty()                             ? Match::unread
                 : has_list && listed_kinds_.contains(line.kind) ? Match::not_listed
                                                                 : Match::found;
    return line;
  }
  const PackedPart& packed = *found->second;
  Strings differences;
  if (!packed.host.empty() && lower(packed.host) != lower(host)) {
    differences.push_back("it is listed for " + packed.host);
  }
  // A list has a part number or a trade name, and the part a longer or a shorter one.
  if (!line.model.empty() && !contains(lower(line.model), lower(packed.model)) &&
      !contains(lower(packed.model), lower(line.model))) {
    differences.push_back("the listed model is " + packed.model);
  }
  if (!packed.firmware.empty() && lower(packed.firmware) != lower(line.firmware)) {
    differences.push_back("the listed firmware is " + packed.firmware);
  }
  line.match = differences.empty() ? Match::as_listed : Match::differs;
  line.note = join(differences, "; ");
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
  for (auto [at, end] = by_host_.equal_range(lower(host)); at != end; ++at) {
    const PackedPart& packed = *at->second;
    const auto holder = found_in_.find(serial_key(packed.serial));
    if (holder != found_in_.end() && holder->second == host) {
      continue;
    }
    // No run sees a power supply, and a part that shows no serial may be this one.
    const bool is_visible =
        packed.kind.empty() || listed_kinds_.contains(packed.kind) ||
        enum_named<PartKind>(packed.kind) ||
        is_one_of(packed.kind, {"nvme", "ssd", "disk", "nic", "server", "chassis"});
    const bool may_be_nameless = std::ranges::any_of(lines, [&](const PartLine& line) {
      return line.match == Match::unread && !line.name.empty() &&
             is_one_of(packed.kind, {"", line.kind});
    });
    const bool is_missing = holder != found_in_.end() || (is_visible && !may_be_nameless);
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
    return !hosts.contains(lower(part.host)) && !found_in_.contains(serial_key(part.serial));
  });
  return parts;
}

}  // namespace requal::acceptance
