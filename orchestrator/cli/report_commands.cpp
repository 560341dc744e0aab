// Reports on the whole fleet: of a period, and of the versions that differ.
#include <fmt/format.h>

#include "orchestrator/cli/command.hpp"
#include "orchestrator/cli/sheet_output.hpp"
#include "orchestrator/fleet/maintenance/report.hpp"
#include "orchestrator/fleet/parts/drift.hpp"
#include "platform/error.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

using maintenance::ReportFormat;

constexpr size_t kMostPlacesShown = 5;

struct ReportArguments {
  maintenance::PeriodWords period;
  std::string pool;
  std::string format;
  Strings files;
};

ReportFormat format_of(const fs::path& file, const std::string& named) {
  if (fs::exists(file) && !fs::is_regular_file(file)) {
    throw InputError(fmt::format("--output: {} is not a plain file", file.string()));
  }
  try {
    return maintenance::format_named(
        !named.empty() ? named : replace_all(file.extension().string(), ".", ""));
  } catch (const InputError&) {
    throw InputError(fmt::format(
        "--output: {} does not end in .html, .csv, .json or .txt; give --format", file.string()));
  }
}

ExitStatus report(const Session& session, const ReportArguments& arguments) {
  const ReportFormat shown =
      arguments.format.empty() ? ReportFormat::text : maintenance::format_named(arguments.format);
  if (session.prints_json() && arguments.files.empty() && !arguments.format.empty() &&
      shown != ReportFormat::json) {
    throw InputError("--json prints JSON; give --output for a file of another format");
  }
  std::map<std::string, ReportFormat> files;
  for (const std::string& file : arguments.files) {
    files[file] = format_of(file, arguments.format);
  }
  const maintenance::PeriodWords& words = arguments.period;
  const json::value answer = session.api().call("GET", {"report"}, {},
                                                {{"period", words.name},
                                                 {"from", words.from},
                                                 {"to", words.to},
                                                 {"zone", words.zone},
                                                 {"pool", arguments.pool}});
  const auto made = from_json<maintenance::Report>(answer);
  std::string text = files.empty() ? maintenance::format_report(made, shown) : "";
  for (const auto& [file, format] : files) {
    write_output(file, maintenance::format_report(made, format));
    text += printable("Report: " + file) + "\n";
  }
  return session.print(answer, text);
}

std::string holders_of(const VersionShare& share) {
  Strings shown = share.where;
  shown.resize(std::min(shown.size(), kMostPlacesShown));
  const int64_t more = share.count - std::ssize(shown);
  return join(shown) + (more > 0 ? fmt::format(" and {} more", more) : "");
}

ExitStatus show_drift(const Session& session, const DriftScope& scope) {
  const json::value answer =
      session.api().call("GET", {"drift"}, {}, {{"pool", scope.pool}, {"cluster", scope.cluster}});
  const auto report = from_json<DriftReport>(answer);
  std::vector<Strings> rows{{"IN", "WHAT", "VERSION", "COUNT", "WHERE"}};
  for (const Drift& drift : report.drift) {
    for (const VersionShare& share : drift.versions) {
      const bool is_first = &share == drift.versions.data();
      rows.push_back({is_first ? drift.scope : "",
                      is_first ? std::string(trim(drift.model + " " + drift.component)) : "",
                      share.version, std::to_string(share.count),
                      share.version == drift.usual ? "(the usual)" : holders_of(share)});
    }
  }
  std::string text = report.drift.empty() ? "" : format_table(rows) + "\n";
  text += fmt::format("{}{} compared; of {} no version is known.\n",
                      report.drift.empty() && report.compared > 0 ? "No drift. " : "",
                      report.compared, report.unknown);
  return session.print(answer, text);
}

}  // namespace

Commands report_commands() {
  const auto given = std::make_shared<ReportArguments>();
  const auto scope = std::make_shared<DriftScope>();
  maintenance::PeriodWords& period = given->period;
  return {
      {"report",
       "Count a period's failures, time to repair, deadlines met and spares used",
       {{"--period", "Such as last-month, 2026-Q1, 2026-03 or 90d; by default 30d", &period.name},
        {"--from", "Or its start, such as 2026-01-01", &period.from},
        {"--to", "And its last day, or its end with a time; by default now", &period.to},
        {"--zone", "The time zone of those, such as Europe/Berlin; by default UTC", &period.zone},
        {"--pool", "Only the hosts of this pool", &given->pool},
        {"--format", "text, html, csv or json; by default by the file's ending", &given->format},
        {"--output", "A file to write; may be repeated", &given->files}},
       given_to(given, report)},
      {"drift",
       "Show firmware and driver versions that differ within each pool",
       {{"--pool", "Only this pool", &scope->pool},
        {"--cluster", "Compare the nodes of this cluster, and their hosts", &scope->cluster}},
       given_to(scope, show_drift)}};
}

}  // namespace requal::cli
