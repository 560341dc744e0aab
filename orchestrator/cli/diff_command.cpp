#include <fmt/format.h>

#include "harness/run_reader.hpp"
#include "orchestrator/cli/command.hpp"
#include "platform/error.hpp"
#include "results/change_table.hpp"
#include "results/reports.hpp"
#include "results/table.hpp"

namespace requal::cli {
namespace {

struct DiffArguments {
  std::string before;
  std::string after;
  bool shows_all = false;
};

// A path that exists comes before an id.
RunView view_named(const Session& session, const std::string& name) {
  std::error_code absent;
  if (name.empty()) {
    throw InputError("a run's name is empty; give its id, its folder or its ocp.jsonl");
  }
  if (fs::exists(name, absent) || contains(name, "/") || name.ends_with(".jsonl")) {
    return RunReader(name).view();
  }
  // `requal run` leaves a folder, and nothing in the store.
  if (const fs::path dir = session.site().run_dir(name); fs::exists(dir, absent)) {
    return RunReader(dir).view();
  }
  try {
    return from_json<RunView>(member(session.api().call("GET", {"runs", name, "view"}), "view"));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("'{}' is no file or folder, and {}; `requal host show HOST` lists runs", name,
                    error.what()));
  }
}

Strings row_of(const char* label, const RunHeading& run) {
  return {label,
          run.verdict ? upper(name_of(*run.verdict)) : "RUNNING",
          run.host + (run.emulated ? " (emulated hardware)" : ""),
          "plan " + run.plan,
          replace_all(format_time(run.started_ms), "T", " ").substr(0, 16) + " UTC",
          run.id};
}

std::string block(const std::string& title, const Strings& lines) {
  std::string text = lines.empty() ? "" : "\n" + title + "\n";
  for (const std::string& line : lines) {
    text += "  " + printable(line) + "\n";
  }
  return text;
}

std::string parts_text(const std::vector<PartChange>& parts) {
  std::string text = parts.empty() ? "\nNo part is known to have changed.\n" : "\nParts\n";
  for (const PartChange& part : parts) {
    text += printable(fmt::format(
                "  {}{}: {}", part.part, part.position.empty() ? "" : " at " + part.position,
                part.change == PartFate::firmware ? "other firmware" : name_of(part.change))) +
            "\n" +
            format_table({{"before", part.before.empty() ? "nothing" : part.before},
                          {"after", part.after.empty() ? "nothing" : part.after}},
                         "    ");
  }
  return text;
}

std::string findings_text(const std::string& title, const std::vector<Finding>& findings) {
  Strings lines;
  for (const Finding& finding : folded(findings)) {
    lines.push_back(fmt::format(
        "{} in {}: {}", finding.verdict == Verdict::pass ? "marginal" : name_of(finding.verdict),
        finding.check, describe(finding)));
  }
  return block(title, lines);
}

std::string figures_text(const std::vector<FigureChange>& figures, bool shows_all) {
  std::vector<FigureChange> shown;
  size_t same = 0;
  size_t one_sided = 0;
  for (const FigureChange& it : figures) {
    if (shows_all || has_moved(it)) {
      shown.push_back(it);
    } else {
      ++(it.movement == Movement::same ? same : one_sided);
    }
  }
  Strings left_out;
  if (same > 0) {
    left_out.push_back(fmt::format("{} within {}%", same, kNotablePercent));
  }
  if (one_sided > 0) {
    left_out.push_back(fmt::format("{} measured in one run only", one_sided));
  }
  return (figures.empty() ? "\nThe runs have no figure in common.\n" : "") + change_table(shown) +
         (left_out.empty() ? "" : "\nFigures that --all adds: " + join(left_out) + ".\n");
}

ExitStatus show_diff(const Session& session, const DiffArguments& arguments) {
  const RunView before = view_named(session, arguments.before);
  const RunDiff diff = diff_runs(before, view_named(session, arguments.after));
  return session.print(
      to_json(diff), format_table({row_of("Before", diff.before), row_of("After", diff.after)}) +
                         block("Compare with care", diff.warnings) + parts_text(diff.parts) +
                         findings_text("New findings", diff.findings_new) +
                         findings_text("Findings in both", diff.findings_kept) +
                         findings_text("Findings not checked again", diff.findings_not_rechecked) +
                         findings_text("Findings gone", diff.findings_gone) +
                         figures_text(diff.figures, arguments.shows_all));
}

}  // namespace

Commands diff_commands() {
  const auto given = std::make_shared<DiffArguments>();
  return {{"diff",
           "Compare two runs, such as before and after a swap",
           {{"BEFORE", "A run's id, folder or ocp.jsonl", &given->before, true},
            {"AFTER", "Another", &given->after, true},
            {"--all", "List the figures that have not moved too", &given->shows_all}},
           given_to(given, show_diff)}};
}

}  // namespace requal::cli
