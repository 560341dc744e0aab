#include "orchestrator/fleet/import.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/hosts.hpp"
#include "platform/csv.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

constexpr size_t kMaxRows = 250'000;
constexpr int kHostsAPage = 1000;

void import_row(Transaction& transaction, const CsvRow& row, HostChecker& checker,
                const std::string& profile, ImportSummary& summary) {
  const auto known = transaction.find_host(row.cells.at("name"));
  const auto cell = [&](const char* column) {
    const auto found = row.cells.find(column);
    return found != row.cells.end() ? std::optional(found->second) : std::nullopt;
  };
  const std::string own_profile = cell("profile").value_or("");
  const Host host = checker.with_fields(known.value_or(Host{.name = row.cells.at("name")}),
                                        {own_profile.empty() ? profile : own_profile, cell("uri"),
                                         cell("pool"), cell("rack"), cell("serial")});
  summary.without_uri += host.lacks_uri() ? 1 : 0;
  if (known) {
    ++(update_host(transaction, host) ? summary.updated : summary.unchanged);
  } else {
    add_host(transaction, host);
    ++summary.added;
  }
}

}  // namespace

ImportSummary import_hosts(Transaction& transaction, std::string_view csv, const std::string& file,
                           HostChecker& checker, const std::string& profile) {
  Strings required{"name"};
  Strings optional{"uri", "pool", "rack"};
  (profile.empty() ? required : optional).emplace_back("profile");
  Strings known = optional;
  known.emplace_back("serial");
  const CsvTable table =
      parse_csv(csv, file,
                {required,
                 known,
                 {{"name", {"host name", "host", "server name", "node name"}},
                  {"profile", {"host profile", "hardware profile"}},
                  {"uri", {"libvirt uri"}},
                  {"serial", {"serial number", "serial no", "sn", "chassis serial", "service tag"}},
                  {"pool", {"pool name"}},
                  {"rack", {"rack name", "rack id", "rack no", "rack number"}}},
                 kMaxRows});
  // Passing over a misspelt `uri` would point every host at this machine.
  for (const std::string& column : table.ignored_columns) {
    for (const std::string& wanted : optional) {
      if (!table.rows.empty() && !table.rows.front().cells.contains(wanted) &&
          (is_near(column, wanted) || contains(column, wanted))) {
        throw InputError(fmt::format("{}:{}: unknown column '{}'; did you mean '{}'?", file,
                                     table.header_line, printable(column, 80), wanted));
      }
    }
  }
  ImportSummary summary{.ignored_columns = table.ignored_columns};
  std::map<std::string, size_t> line_by_name;
  import_rows(file, table, [&](const CsvRow& row) {
    const std::string& name = row.cells.at("name");
    if (const auto [first, is_new] = line_by_name.emplace(lower(name), row.line);
        !is_new && !name.empty()) {
      throw InputError(fmt::format("'{}' is on line {} too", printable(name, 80), first->second));
    }
    import_row(transaction, row, checker, profile, summary);
  });
  if (summary.added + summary.updated > 0) {
    announce_change(transaction, "", "hosts.imported",
                    fmt::format("{} added, {} updated", summary.added, summary.updated),
                    {{"added", summary.added}, {"updated", summary.updated}});
  }
  return summary;
}

std::string export_hosts(Transaction& transaction) {
  std::string text =
      csv_line({"name", "profile", "uri", "pool", "rack", "state", "tenant", "serial"});
  std::string after;
  for (std::vector<Host> page; !(page = transaction.hosts_after(after, kHostsAPage)).empty();
       after = page.back().name) {
    for (const Host& host : page) {
      text += csv_line({host.name, host.profile, host.uri, host.pool, host.rack,
                        name_of(host.state), host.tenant, host.serial});
    }
  }
  return text;
}

}  // namespace requal
