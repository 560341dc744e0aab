#include "orchestrator/validation/baselines/proposal.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include <fmt/format.h>

#include "harness/run_folder.hpp"
#include "platform/error.hpp"
#include "results/judge.hpp"
#include "results/limits.hpp"
#include "results/norms.hpp"
#include "results/ocp_run.hpp"
#include "results/reports.hpp"
#include "results/units.hpp"

namespace requal {
namespace {

constexpr int kHostsForAFirmLimit = 10;
constexpr size_t kFewestInASlot = 3;
constexpr double kSpreadsOfMargin = 6;
constexpr double kLeastMargin = 0.1;
constexpr double kMostMargin = 0.5;
constexpr int kMostRunsJudgedAgain = 200;

// Each host's newest pass of the check, under the load that most hosts have passed.
std::vector<const HostReadings*> passes_of(const std::vector<RunFigures>& runs,
                                           const std::string& check) {
  std::map<std::string, std::map<std::string, const HostReadings*>> loads;
  Strings newest_first;
  for (const RunFigures& run : runs) {
    const auto found = std::ranges::find(run.checks, check, &CheckFigures::check);
    if (run.verdict == Verdict::pass && found != run.checks.end()) {
      loads[found->load].emplace(run.host, &found->parts);
      newest_first.push_back(found->load);
    }
  }
  std::vector<const HostReadings*> passes;
  if (!newest_first.empty()) {
    const auto hosts_of = [&](const std::string& load) { return loads[load].size(); };
    std::ranges::transform(loads[*std::ranges::max_element(newest_first, {}, hosts_of)],
                           std::back_inserter(passes),
                           [](const auto& each) { return each.second; });
  }
  return passes;
}

// The levels of one figure, one for each part.
struct Sample {
  std::vector<double> levels;
  std::map<std::string, std::vector<double>> by_model;
  std::map<std::string, std::vector<double>> by_slot;
  int hosts = 0;
};

Sample sample_of(const std::vector<const HostReadings*>& passes, const Figure& figure,
                 PartKind kind) {
  Sample sample;
  for (const HostReadings* host : passes) {
    const size_t before = sample.levels.size();
    for (const PartReadings& part : *host) {
      const auto reading = std::ranges::find(part.readings, figure.name, &Reading::figure);
      const auto level = part.kind != kind || reading == part.readings.end()
                             ? std::nullopt
                             : convert_unit(level_of(*reading), reading->unit, figure.unit);
      if (level) {
        sample.levels.push_back(*level);
        sample.by_model[part.model].push_back(*level);
        sample.by_slot[part.position].push_back(*level);
      }
    }
    sample.hosts += sample.levels.size() > before ? 1 : 0;
  }
  return sample;
}

// One limit holds for every part of a kind, so it starts from the slowest model or slot.
double slowest_median(const Sample& sample, bool is_ceiling) {
  std::vector<double> medians{median_of(sample.levels)};
  for (const auto& [model, levels] : sample.by_model) {
    medians.push_back(median_of(levels));
  }
  for (const auto& [position, levels] : sample.by_slot) {
    if (levels.size() >= kFewestInASlot) {
      medians.push_back(median_of(levels));
    }
  }
  return is_ceiling ? std::ranges::max(medians) : std::ranges::min(medians);
}

double spread_of(const Sample& sample) {
  std::vector<double> deviations;
  for (const auto& [model, levels] : sample.by_model) {
    const double median = median_of(levels);
    std::ranges::transform(levels, std::back_inserter(deviations),
                           [&](double level) { return std::log(level / median); });
  }
  return robust_spread(deviations);
}

// `limit` names the figure.
ProposedLimit proposal_for(const ProposalTerms& terms, const Limit& limit, const Sample& sample) {
  const bool is_ceiling = is_a_time(limit.unit);
  const double spread = spread_of(sample);
  const double margin = terms.margin_percent > 0
                            ? terms.margin_percent / 100.0
                            : std::clamp(kSpreadsOfMargin * spread, kLeastMargin, kMostMargin);
  const double start = slowest_median(sample, is_ceiling);
  ProposedLimit proposed{
      .limit = limit,
      .median = median_of(sample.levels),
      .spread_percent = 100 * spread,
      .worst = is_ceiling ? std::ranges::max(sample.levels) : std::ranges::min(sample.levels),
      .parts = static_cast<int>(sample.levels.size()),
      .hosts = sample.hosts};
  if (const Limit* present =
          find_limit(terms.profile.limits, limit.check, limit.figure, limit.kind)) {
    proposed.present = proposed.limit = *present;
  }
  const RunFigures& newest = terms.runs.front();
  // Rounded as it is shown, so that the table, the YAML and the changed verdicts agree.
  (is_ceiling ? proposed.limit.max : proposed.limit.min) = parse_quantity(
      format_quantity(start * (is_ceiling ? 1 + margin : 1 - margin), limit.unit), limit.unit);
  proposed.limit.provisional = newest.emulated || sample.hosts < kHostsForAFirmLimit;
  proposed.limit.source = fmt::format(
      "{:.0f}% {} {}, the median of the slowest model or slot among the passes of {} {}host{} up "
      "to {}",
      100 * margin, is_ceiling ? "over" : "under", format_quantity(start, limit.unit), sample.hosts,
      newest.emulated ? "emulated " : "", sample.hosts > 1 ? "s" : "",
      format_time(newest.at_ms).substr(0, 10));
  return proposed;
}

std::vector<ProposedLimit> proposals_for(const ProposalTerms& terms, const CheckDefinition& check) {
  const std::vector<const HostReadings*> passes = passes_of(terms.runs, check.name);
  std::vector<ProposedLimit> proposals;
  for (const Figure& figure : check.figures) {
    for (const PartKind kind : figure.total ? std::vector{PartKind::host} : check.kinds) {
      const Sample sample = sample_of(passes, figure, kind);
      const bool may_have_a_limit =
          kind == PartKind::host || kind == PartKind::filesystem ||
          std::ranges::count(terms.profile.parts, kind, &ExpectedParts::kind) > 0;
      if (!sample.levels.empty() && may_have_a_limit &&
          (figure.better == Better::higher || figure.better == Better::lower)) {
        proposals.push_back(proposal_for(
            terms, {.check = check.name, .figure = figure.name, .kind = kind, .unit = figure.unit},
            sample));
      }
    }
  }
  return proposals;
}

std::vector<Limit> replaced(std::vector<Limit> limits, const std::vector<Limit>& proposed) {
  for (const Limit& limit : proposed) {
    const Limit* present = find_limit(limits, limit.check, limit.figure, limit.kind);
    (present != nullptr ? limits[present - limits.data()] : limits.emplace_back()) = limit;
  }
  return limits;
}

// Empty if every figure meets its limit.
std::string first_miss(const RunFigures& run, const std::vector<Limit>& limits) {
  for (const CheckFigures& check : run.checks) {
    for (const PartReadings& part : check.parts) {
      for (const Reading& reading : part.readings) {
        const Limit* limit = find_limit(limits, check.check, reading.figure, part.kind);
        for (const double value : reading.values) {
          if (limit != nullptr && compare({part.part, reading.figure, value, reading.unit},
                                          *limit) == Standing::missed) {
            return fmt::format("{}: {} of {} was {}; expected {}", part.part, reading.figure,
                               check.check, format_quantity(value, reading.unit), describe(*limit));
          }
        }
      }
    }
  }
  return "";
}

// Nothing if its folder is gone, or on another server.
std::optional<Verdict> judge_again(const fs::path& run_dir, const std::vector<Limit>& proposed) {
  try {
    RunRecord record = ocp::read_run(run_dir / kOcpFile).record;
    record.header.criteria.limits = replaced(record.header.criteria.limits, proposed);
    return judge(record).verdict;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::vector<VerdictChange> changes_by(const std::vector<Limit>& proposed,
                                      const ProposalTerms& terms) {
  std::vector<VerdictChange> changes;
  int judged = 0;
  for (const RunFigures& run : terms.runs) {
    const std::string miss = first_miss(run, proposed);
    if (miss.empty() && (run.verdict == Verdict::pass || !run.missed_a_limit)) {
      continue;
    }
    const auto verdict = ++judged <= kMostRunsJudgedAgain
                             ? judge_again(terms.run_dir(run.run_id), proposed)
                             : std::nullopt;
    if (verdict != run.verdict) {
      changes.push_back({run.run_id, run.host, run.at_ms, run.verdict, verdict,
                         miss.empty() ? "its speeds meet the proposed limits" : miss});
    }
  }
  return changes;
}

// A JSON string is also a YAML one, whatever it holds.
std::string yaml_of(const Limit& limit) {
  std::string text = fmt::format("  - check: {}\n    figure: {}\n    part: {}\n", limit.check,
                                 limit.figure, name_of(limit.kind));
  for (const auto& [key, bound] : {std::pair{"min", limit.min}, std::pair{"max", limit.max}}) {
    if (bound) {
      text += fmt::format("    {}: {}\n", key, trim(fmt::format("{} {}", *bound, limit.unit)));
    }
  }
  return text + (limit.provisional ? "    provisional: true\n" : "") +
         (limit.source.empty() ? "" : "    source: " + encode(limit.source) + "\n");
}

// The profile's text with new `limits`. Empty unless each of its keys begins a line.
std::string with_limits(const Profile& profile, const std::vector<Limit>& limits) {
  std::string block = "limits:\n";
  for (const Limit& limit : limits) {
    block += yaml_of(limit);
  }
  std::string text;
  std::string comments;  // those at the margin go with what follows them
  bool is_in_limits = false;
  bool is_unusual = false;
  std::istringstream lines(profile.text);
  for (std::string line; std::getline(lines, line);) {
    if (trim(line).empty() || line.starts_with('#')) {
      comments += line + "\n";
      continue;
    }
    // A file that is indented as a whole has no key at the margin.
    is_unusual = is_unusual || (is_one_of(trim(text), {"", "---"}) && line.starts_with(' '));
    if (!contains(" \t-", line.substr(0, 1))) {
      const std::string key = lower(trim(line.substr(0, line.find(':'))));
      is_in_limits = key == "limits";
      is_unusual = is_unusual || contains("{\"'", key.substr(0, 1));
      if (is_in_limits) {
        text += std::exchange(comments, "");
      }
      if (is_in_limits || key == "end") {
        text += std::exchange(block, "");
      }
    }
    text += is_in_limits ? "" : comments + line + "\n";
    comments.clear();
  }
  // With neither key, the limits come last.
  return is_unusual ? "" : text + block + comments;
}

}  // namespace

Proposal propose_limits(ProposalTerms terms) {
  if (terms.margin_percent < 0 || terms.margin_percent > 90) {
    throw InputError("the margin must be from 1 to 90 percent");
  }
  std::vector<RunFigures>& runs = terms.runs;
  const bool emulated = std::ranges::none_of(
      runs, [](const RunFigures& run) { return !run.emulated && run.verdict == Verdict::pass; });
  std::erase_if(runs, [&](const RunFigures& run) { return run.emulated != emulated; });
  Proposal proposal{terms.profile.name, emulated, static_cast<int>(runs.size())};
  for (const BuiltInCheck& check : terms.catalog) {
    std::ranges::move(proposals_for(terms, check.definition), std::back_inserter(proposal.limits));
  }
  if (proposal.limits.empty()) {
    throw InputError(fmt::format(
        "no host of the profile {} has passed a check of its speed yet; see `requal qualify`",
        terms.profile.name));
  }
  std::vector<Limit> limits(proposal.limits.size());
  std::ranges::transform(proposal.limits, limits.begin(), &ProposedLimit::limit);
  proposal.changes = changes_by(limits, terms);
  proposal.yaml = with_limits(terms.profile, replaced(terms.profile.limits, limits));
  return proposal;
}

}  // namespace requal
