#include "orchestrator/validation/baselines/baselines.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "orchestrator/store/event.hpp"
#include "orchestrator/store/figure_records.hpp"
#include "orchestrator/validation/baselines/known_parts.hpp"
#include "platform/digest.hpp"
#include "platform/json.hpp"
#include "results/norms.hpp"
#include "results/outliers.hpp"
#include "results/reports.hpp"
#include "results/stages.hpp"

namespace requal {
namespace {

constexpr size_t kRunsOfASeries = 30;
// Each plan has series of its own, and a GPU needs room for those of all the built-in plans.
constexpr size_t kSeriesOfAPart = 160;
constexpr int kRunsToLearn = 14;
constexpr int64_t kKeepUnusedMs = 400 * kDayMs;

std::string software_of(const Job& job, const fs::path& manifest) {
  try {
    json::object contents = as_object(parse_json(read_file(manifest, kMiB)));
    contents.erase("files");
    return content_id(dump_json(contents));
  } catch (const std::runtime_error&) {
    return content_id(job.header.image + " " + requal_version());
  }
}

std::string load_of(const Job& job, const CheckJob& check) {
  const RunHeader& header = job.header;
  return content_id(dump_json(json::array{
      to_json(header.criteria.profile), header.in_vm, header.emulated, to_json(check.name),
      to_json(check.built_in ? Strings{} : check.command), to_json(check.settings)}));
}

std::string cohort_of(const std::string& load, const std::string& software) {
  return load + "-" + software;
}

// No instrument here gives more, and the rest would be most of what is stored.
double to_five_figures(double value) {
  return parse_number(fmt::format("{:.5g}", value)).value_or(value);
}

void add_own_norms(const std::string& name, const FigureSeries& series, const std::string& software,
                   std::vector<Norm>& norms) {
  // New software or firmware may change what is usual, but excuses no part that was slow before it.
  if (series.usual_runs > 0 && (series.software == software || series.is_below_usual)) {
    norms.push_back({.check = series.check,
                     .figure = series.figure,
                     .serial = name,
                     .median = series.usual,
                     .spread = series.usual_spread,
                     .count = series.usual_runs,
                     .firmware = series.is_below_usual ? "" : series.firmware});
  }
  if (const auto drift =
          series.limit ? drift_of(series.times_s, series.levels, series.unit) : std::nullopt) {
    norms.push_back({.check = series.check,
                     .figure = series.figure + kDetailMark + norm_detail::kForecast,
                     .serial = name,
                     .median = drift->level + (kForecastDays * drift->per_day),
                     .count = static_cast<int>(series.levels.size())});
  }
}

// A sound run teaches what is usual, until enough have. After that, and after any run that is not
// sound, it stays as it is, so a part that slows cannot take it along.
void learn_from_last_level(FigureSeries& series, bool is_sound) {
  if (!is_sound) {
    series.sound_runs = series.usual_runs > 0 ? kRunsToLearn : 0;
    return;
  }
  if (series.sound_runs >= kRunsToLearn) {
    return;
  }
  ++series.sound_runs;
  const auto runs = std::min<ptrdiff_t>(series.sound_runs, std::ssize(series.levels));
  if (const auto norm = own_norm({series.levels.end() - runs, series.levels.end()})) {
    series.usual = to_five_figures(norm->median);
    series.usual_spread = to_five_figures(norm->spread);
    series.usual_runs = norm->count;
  }
}

// It is moved to the end, so that the one that is longest unused comes first.
FigureSeries& series_for(FigureHistory& history, const CheckFigures& check,
                         const Reading& reading) {
  std::vector<FigureSeries>& all = history.series;
  const auto found = std::ranges::find_if(all, [&](const FigureSeries& series) {
    return series.load == check.load && series.figure == reading.figure &&
           series.unit == reading.unit;
  });
  if (found != all.end()) {
    std::rotate(found, found + 1, all.end());
    return all.back();
  }
  if (all.size() >= kSeriesOfAPart) {
    all.erase(all.begin());
  }
  return all.emplace_back(FigureSeries{check.check, check.load, reading.figure, reading.unit});
}

// The figures of one run, on their way into the store.
class Recorder {
 public:
  Recorder(Transaction& transaction, const Host& host, const JudgedRun& run, std::string software)
      : transaction_(transaction),
        records_(transaction),
        host_(host),
        run_(run),
        software_(std::move(software)),
        at_ms_(run.record.ended_ms) {}

  void record(const Job& job) && {
    const RunHeader& header = run_.record.header;
    RunFigures figures{.run_id = header.id,
                       .host = host_.name,
                       .profile = header.criteria.profile,
                       .profile_reference = host_.profile,
                       .at_ms = at_ms_,
                       .emulated = header.emulated,
                       .verdict = run_.judgement.verdict,
                       .missed_a_limit = missed_a_limit()};
    for (const CheckJob& check : job.checks) {
      CheckFigures measured{check.name, load_of(job, check), rounded_readings(check.name)};
      // A repeat is held to the norms of its check, and would only crowd a part's history.
      if (measured.parts.empty() || follows_soak(check.name)) {
        continue;
      }
      const std::string cohort = cohort_of(measured.load, software_);
      if (figures.verdict == Verdict::pass) {
        vote(cohort, measured);
      }
      const std::vector<Norm> fleet = records_.norms(cohort);
      for (const PartReadings& part : measured.parts) {
        add_to_history(measured, part, fleet);
      }
      figures.checks.push_back(std::move(measured));
    }
    if (figures.checks.empty()) {
      return;
    }
    records_.add_run(figures);
    unflag_replaced_parts();
    for (const auto& [name, history] : histories_) {
      records_.save_history(history);
    }
    records_.drop_unused(unix_now_ms() - kKeepUnusedMs);
    tell("baseline.outlier", new_outliers_);
    tell("baseline.drift", new_drifts_);
  }

 private:
  [[nodiscard]] bool missed_a_limit() const {
    return std::ranges::count(run_.judgement.measurements, Standing::missed,
                              &JudgedMeasurement::standing) > 0;
  }

  [[nodiscard]] HostReadings rounded_readings(const std::string& check) const {
    HostReadings parts = readings_of(run_.record, check);
    for (PartReadings& part : parts) {
      for (Reading& reading : part.readings) {
        std::ranges::transform(reading.values, reading.values.begin(), to_five_figures);
      }
    }
    return parts;
  }

  // Norms are worked out again once an eighth of their votes are new, which keeps a vote cheap.
  void vote(const std::string& cohort, const CheckFigures& check) {
    if (records_.vote(cohort, host_.name, at_ms_, check.parts)) {
      const std::vector<HostReadings> votes = records_.count_votes(cohort);
      records_.set_norms(cohort, fleet_norms(check.check, votes),
                         static_cast<int>(votes.size() / 8));
    }
  }

  FigureHistory& history_of(const Part& part) {
    const std::string name = history_name(host_.name, part);
    const auto [entry, is_new] = histories_.try_emplace(name);
    FigureHistory& history = entry->second;
    if (is_new) {
      history = records_.history(name).value_or(FigureHistory{.name = name});
    }
    history.host = host_.name;
    history.part = part.name;
    history.model = part.model;
    history.emulated = run_.record.header.emulated;
    history.measured_ms = at_ms_;
    return history;
  }

  // One that is still slow is flagged again wherever it turns up.
  void unflag_replaced_parts() {
    const Parts& parts = run_.record.header.parts;
    for (const Part& before : known_parts(host_, PartBook(transaction_).last_in(host_.name))) {
      const std::string name = history_name(host_.name, before);
      const bool is_replaced = std::ranges::any_of(parts, [&](const Part& part) {
        return part.position == before.position && !is_one_of(part.serial, {"", before.serial});
      });
      if (auto history =
              is_replaced && !histories_.contains(name) ? records_.history(name) : std::nullopt;
          history && history->host == host_.name && !history->flags.empty()) {
        history->flags.clear();
        records_.save_history(*history);
      }
    }
  }

  // Returns whether any of them is against the part's own past.
  bool replace_flags(FigureHistory& history, const std::string& check) {
    std::set<std::string> earlier;
    std::erase_if(history.flags, [&](const Finding& flag) {
      if (flag.check == check) {
        earlier.insert(flag.code);
      }
      return flag.check == check;
    });
    bool is_below_usual = false;
    for (const Finding& flag : run_.judgement.marginal) {
      if (flag.check != check || flag.part != history.part ||
          !is_one_of(flag.code,
                     {outlier::kSiblings, outlier::kFleet, outlier::kHistory, outlier::kDrift})) {
        continue;
      }
      history.flags.push_back(flag);
      is_below_usual = is_below_usual || flag.code == outlier::kHistory;
      if (!earlier.contains(flag.code)) {
        (flag.code == outlier::kDrift ? new_drifts_ : new_outliers_).push_back(flag);
      }
    }
    return is_below_usual;
  }

  void add_to_history(const CheckFigures& check, const PartReadings& part,
                      const std::vector<Norm>& fleet) {
    const RunHeader& header = run_.record.header;
    FigureHistory& history = history_of(*find_part(header.parts, part.part));
    const bool is_below_usual = replace_flags(history, check.check);
    const bool has_finding =
        std::ranges::any_of(run_.judgement.findings, [&](const Finding& found) {
          return found.check == check.check && found.part == part.part;
        });
    for (const Reading& reading : part.readings) {
      FigureSeries& series = series_for(history, check, reading);
      if (series.levels.size() >= kRunsOfASeries) {
        series.times_s.erase(series.times_s.begin());
        series.levels.erase(series.levels.begin());
      }
      series.times_s.push_back(at_ms_ / 1000);
      series.levels.push_back(to_five_figures(level_of(reading)));
      // Not every check reads the firmware.
      const bool is_flashed =
          !series.firmware.empty() && !is_one_of(part.firmware, {"", series.firmware});
      if (!series.is_below_usual && (series.software != software_ || is_flashed)) {
        series.usual_runs = series.sound_runs = 0;
      }
      series.software = software_;
      series.firmware = part.firmware.empty() ? series.firmware : part.firmware;
      series.is_below_usual = is_below_usual || (has_finding && series.is_below_usual);
      learn_from_last_level(series, !is_below_usual && !has_finding);
      const Limit* limit =
          find_limit(header.criteria.limits, check.check, reading.figure, part.kind);
      series.limit =
          limit == nullptr ? std::nullopt : (is_a_time(reading.unit) ? limit->max : limit->min);
      series.fleet = fleet_median(fleet, part, reading.figure);
    }
  }

  static std::optional<double> fleet_median(const std::vector<Norm>& fleet,
                                            const PartReadings& part, const std::string& figure) {
    for (const std::string& name : {figure + kDetailMark + part.position, figure}) {
      for (const Norm& norm : fleet) {
        if (norm.figure == name && norm.model == part.model && norm.firmware == part.firmware) {
          return to_five_figures(norm.median);
        }
      }
    }
    return std::nullopt;
  }

  void tell(const std::string& type, const std::vector<Finding>& findings) {
    if (findings.empty()) {
      return;
    }
    const std::string more =
        findings.size() > 1 ? fmt::format(", and {} more", findings.size() - 1) : "";
    transaction_.add_event(
        {.at_ms = unix_now_ms(),
         .type = type,
         .host = host_.name,
         .actor = transaction_.actor(),
         .text = fmt::format("{} of {}{}", findings[0].check, describe(findings[0]), more),
         .data = json::object{{"run", to_json(run_.record.header.id)},
                              {"findings", to_json(findings)}}});
  }

  Transaction& transaction_;
  FigureRecords records_;
  const Host& host_;
  const JudgedRun& run_;
  std::string software_;
  int64_t at_ms_;
  std::map<std::string, FigureHistory> histories_;  // by name
  std::vector<Finding> new_outliers_;
  std::vector<Finding> new_drifts_;
};

}  // namespace

std::vector<Norm> norms_for(Transaction& transaction, const Host& host, const Job& job,
                            const fs::path& manifest) {
  if (job.header.emulated) {
    return {};
  }
  FigureRecords records(transaction);
  const std::string software = software_of(job, manifest);
  std::vector<Norm> norms;
  std::set<std::string> loads;
  for (const CheckJob& check : job.checks) {
    if (!check.with_peer) {
      const std::string& load = *loads.insert(load_of(job, check)).first;
      std::ranges::move(records.norms(cohort_of(load, software)), std::back_inserter(norms));
    }
  }
  for (const Part& part : known_parts(host, PartBook(transaction).list({.host = host.name}))) {
    const FigureHistory history =
        records.history(history_name(host.name, part)).value_or(FigureHistory{});
    for (const FigureSeries& series : history.series) {
      if (loads.contains(series.load)) {
        add_own_norms(history.name, series, software, norms);
      }
    }
  }
  return norms;
}

void record_figures(Transaction& transaction, const Host& host, const Job& job,
                    const fs::path& manifest, const JudgedRun& run) {
  if (!run.record.attempts.empty()) {
    Recorder(transaction, host, run, software_of(job, manifest)).record(job);
  }
}

}  // namespace requal
