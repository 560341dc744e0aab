#include "orchestrator/cli/dry_run.hpp"

#include <array>

#include <fmt/format.h>

#include "results/reports.hpp"

namespace requal::cli {

std::string troubles_text(const Troubles& troubles) {
  std::string text;
  for (const SetupTrouble& trouble : troubles) {
    constexpr std::array kLabels{"Stops a run", "Cannot pass", "Skews a run", "Not known"};
    const char* label = kLabels.at(static_cast<size_t>(trouble.gravity));
    text += fmt::format("{}  {}\n  Remedy: {}\n\n", label, printable(trouble.what),
                        printable(trouble.remedy));
  }
  return text;
}

ExitStatus print_dry_run(const Session& session, const DryRun& dry) {
  std::string text = fmt::format("Nothing was changed. The checks take about {}. A run would:\n",
                                 format_duration(Seconds(dry.checks_s)));
  for (const std::string& step : dry.steps) {
    text += "  " + printable(step) + "\n";
  }
  for (const std::string& part : dry.erased_parts) {
    text += "It may erase " + printable(part) + ".\n";
  }
  for (const Finding& finding : dry.findings) {
    text += "It cannot pass: " + describe(finding) + "\n";
  }
  return session.print(to_json(dry), dry.domain.empty() ? text : text + "\n" + dry.domain);
}

}  // namespace requal::cli
