#include "health/fabric/cabling_plan.hpp"

#include <fmt/format.h>

#include "platform/csv.hpp"
#include "platform/error.hpp"

namespace requal::fabric {

CablingPlan parse_cabling_plan(std::string_view csv, const std::string& file) {
  constexpr size_t kMostCables = 250'000;
  const Strings columns{"from", "from_port", "to", "to_port"};
  const CsvTable table = parse_csv(
      csv, file,
      {columns,
       {},
       {{"from",
         {"source", "source device", "src device", "a device", "node", "host", "host name"}},
        {"from_port", {"source port", "src port", "a port", "host port", "rail", "hca", "port"}},
        {"to", {"destination", "destination device", "dst device", "b device", "peer", "switch"}},
        {"to_port", {"destination port", "dst port", "b port", "peer port", "switch port"}}},
       kMostCables});
  CablingPlan plan;
  // A plan may list a cable once from each end.
  std::map<std::string, std::pair<std::string, size_t>> far_ends;
  import_rows(file, table, [&](const CsvRow& row) {
    for (const std::string& column : columns) {
      if (row.cells.at(column).empty()) {
        throw InputError(fmt::format("'{}' is empty", column));
      }
    }
    const PlannedCable cable{{row.cells.at("from"), row.cells.at("from_port")},
                             {row.cells.at("to"), row.cells.at("to_port")},
                             row.line};
    const std::string from = lower(cable.from.node + " port " + cable.from.port);
    const std::string to = lower(cable.to.node + " port " + cable.to.port);
    bool is_new = false;
    for (const auto& [near, far] : {std::pair{from, to}, {to, from}}) {
      const auto [first, is_first] = far_ends.try_emplace(near, far, row.line);
      if (first->second.first != far) {
        throw InputError(fmt::format("{} has another cable on line {}", printable(near, 100),
                                     first->second.second));
      }
      is_new = is_new || is_first;
    }
    if (is_new) {
      plan.push_back(cable);
    }
  });
  return plan;
}

}  // namespace requal::fabric
