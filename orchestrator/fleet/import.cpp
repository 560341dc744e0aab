#include "orchestrator/fleet/import.hpp"

#include <fmt/format.h>

#include "platform/csv.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

constexpr size_t kMaxBytes = 32 * kMiB;
constexpr size_t kMaxComplaints = 10;

void import_row(Transaction& transaction, const CsvRow& row, HostChecker& checker,
                ImportSummary& summary) {
  const auto known = transaction.find_host(row.cells.at("name"));
  Host host = known.value_or(Host{.name = row.cells.at("name")});
  for (const auto& [column, field] : {std::pair{"profile", &Host::profile},
                                      {"uri", &Host::uri},
                                      {"pool", &Host::pool},
                                      {"rack", &Host::rack}}) {
    if (row.cells.contains(column)) {
      host.*field = row.cells.at(column);
    }
  }
  host = checker.check(host);
  summary.without_uri += host.uri.empty() && !host.is_emulated() ? 1 : 0;
  if (known) {
    ++(update_host(transaction, host) ? summary.updated : summary.unchanged);
  } else {
    add_host(transaction, host);
    ++summary.added;
  }
}

}  // namespace

ImportSummary import_hosts(Transaction& transaction, const fs::path& file, const Catalog& catalog) {
  const Strings optional{"uri", "pool", "rack"};
  const CsvTable table = read_csv(file, {{"name", "profile"}, optional}, kMaxBytes);
  // Passing over a misspelt `uri` would point every host at this machine.
  for (const std::string& column : table.ignored_columns) {
    for (const std::string& wanted : optional) {
      if (!table.rows.empty() && !table.rows.front().cells.contains(wanted) &&
          (is_near(column, wanted) || contains(column, wanted))) {
        throw InputError(fmt::format("{}:{}: unknown column '{}'; did you mean '{}'?",
                                     file.string(), table.header_line, printable(column, 80),
                                     wanted));
      }
    }
  }
  if (table.rows.empty()) {
    throw InputError(
        fmt::format("{}:{}: no hosts follow the header", file.string(), table.header_line));
  }
  HostChecker checker(catalog, fs::absolute(file).parent_path());
  ImportSummary summary{.ignored_columns = table.ignored_columns};
  std::map<std::string, size_t> line_by_name;
  Strings complaints;
  for (const CsvRow& row : table.rows) {
    try {
      const std::string& name = row.cells.at("name");
      if (const auto [first, is_new] = line_by_name.emplace(lower(name), row.line);
          !is_new && !name.empty()) {
        throw InputError(fmt::format("'{}' is on line {} too", printable(name, 80), first->second));
      }
      import_row(transaction, row, checker, summary);
    } catch (const InputError& error) {
      complaints.push_back(fmt::format("{}:{}: {}", file.string(), row.line, error.what()));
    }
    if (complaints.size() == kMaxComplaints) {
      complaints.emplace_back("later lines were not read");
      break;
    }
  }
  if (!complaints.empty()) {
    throw InputError(join(complaints, "\n") + "\nnothing was imported");
  }
  return summary;
}

}  // namespace requal
