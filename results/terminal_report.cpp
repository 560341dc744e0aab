#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "platform/clock.hpp"
#include "results/reports.hpp"
#include "results/table.hpp"

namespace requal {
namespace {

constexpr size_t kMaxFindings = 40;
constexpr size_t kMaxFigures = 400;

std::string painted(const std::string& word, Verdict verdict, bool colour) {
  const int code = verdict == Verdict::pass ? 32 : (verdict == Verdict::fail ? 31 : 33);
  return colour ? fmt::format("\033[1;{}m{}\033[0m", code, word) : word;
}

std::string block(const Finding& finding, const std::string& label) {
  const bool whole_run = finding.check == kWholeRun && finding.part == kHostPart;
  if (whole_run) {
    return fmt::format("\n{}  {}\n", label, finding.summary);
  }
  std::string text = fmt::format("\n{}  {}\n  {}: {}\n", label, describe_part(finding),
                                 printable(finding.check), finding.summary);
  if (!finding.measured.empty()) {
    text += format_table({{"measured", finding.measured}, {"expected", finding.expected}}, "  ");
  }
  return text;
}

// Leaves out what only confirms the ordinary: counts of nothing, and the bookkeeping of work.
bool is_worth_a_row(const JudgedMeasurement& judged) {
  const Measurement& measurement = judged.measurement;
  if (judged.standing >= Standing::missed) {
    return true;
  }
  const bool routine = !measurement.requirements.empty() || measurement.value == Value(0.0) ||
                       measurement.name.starts_with("operations_");
  return !routine;
}

class FigureTable {
 public:
  explicit FigureTable(const Judgement& judgement) : judgement_(judgement) {}

  std::string format() && {
    const std::vector<Outcome>& outcomes = judgement_.outcomes;
    for (size_t i = 0; i < outcomes.size(); ++i) {
      const Outcome& outcome = outcomes[i];
      // The findings above already say how a check went that has any.
      if (!add_rows(outcome.check, outcome.part) && outcome.verdict == Verdict::pass &&
          std::ranges::count(judgement_.findings, outcome.check, &Finding::check) == 0) {
        rows_.push_back({outcome.check, outcome.part, "", "passed"});
      }
      if (i + 1 == outcomes.size() || outcomes[i + 1].check != outcome.check) {
        add_rows(outcome.check, kHostPart);  // its totals
      }
    }
    const bool is_cut = rows_.size() > kMaxFigures;
    rows_.resize(std::min(rows_.size(), kMaxFigures));
    return rows_.size() > 1 ? "\n" + format_table(rows_) + (is_cut ? "The report has more.\n" : "")
                            : "";
  }

 private:
  bool add_rows(const std::string& check, const std::string& part) {
    const size_t before = rows_.size();
    for (const JudgedMeasurement& judged : judgement_.measurements) {
      const Measurement& measurement = judged.measurement;
      if (judged.check != check || measurement.part != part || !is_worth_a_row(judged)) {
        continue;
      }
      const std::string again = judged.alone ? " (alone)" : (judged.attempt > 1 ? " (again)" : "");
      const Strings cells{
          part, measurement.name + again, format_value(measurement.value, measurement.unit),
          judged.expected,
          judged.standing >= Standing::missed ? upper(name_of(judged.standing)) : ""};
      if (shown_.insert(cells).second) {  // a temperature that has not moved is said once
        Strings& row = rows_.emplace_back(cells);
        row.insert(row.begin(), check);
      }
    }
    return rows_.size() > before;
  }

  const Judgement& judgement_;
  std::vector<Strings> rows_{{"CHECK", "PART", "FIGURE", "MEASURED", "EXPECTED", ""}};
  std::set<Strings> shown_;
};

}  // namespace

std::string describe_part(const Finding& finding) {
  return printable(
      describe(Part{.name = finding.part, .serial = finding.serial, .position = finding.position}));
}

std::string describe(const Finding& finding) {
  const std::string figures =
      finding.measured.empty()
          ? ""
          : fmt::format(" (measured {}; expected {})", finding.measured, finding.expected);
  return fmt::format("{}: {}{}", describe_part(finding), finding.summary, figures);
}

std::string terminal_report(const RunRecord& record, const Judgement& judgement, bool colour) {
  const RunHeader& header = record.header;
  const Seconds taken(static_cast<double>(record.ended_ms - record.started_ms) / 1000);
  std::string text = fmt::format(
      "{}  {}{}, plan {}, {}, {}\n",
      painted(upper(name_of(judgement.verdict)), judgement.verdict, colour), printable(header.host),
      header.emulated ? " (emulated hardware)" : "", printable(header.criteria.plan),
      header.criteria.profile.empty() ? "no profile"
                                      : "profile " + printable(header.criteria.profile),
      format_duration(taken));
  for (size_t i = 0; i < std::min(judgement.findings.size(), kMaxFindings); ++i) {
    const Finding& finding = judgement.findings[i];
    const std::string label = finding.verdict == Verdict::fail ? "Failed" : "Not settled";
    text += block(finding, painted(label, finding.verdict, colour));
  }
  if (judgement.findings.size() > kMaxFindings) {
    text += fmt::format("\nThe report has {} more.\n", judgement.findings.size() - kMaxFindings);
  }
  for (const Finding& finding : judgement.marginal) {
    text += block(finding, painted("Marginal", Verdict::inconclusive, colour));
  }
  text += FigureTable(judgement).format();
  if (!judgement.not_checked.empty()) {
    text += "\nNot checked\n";
    for (const std::string& item : judgement.not_checked) {
      text += "  " + printable(item) + "\n";
    }
  }
  return text;
}

}  // namespace requal
