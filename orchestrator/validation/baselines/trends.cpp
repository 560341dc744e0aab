#include "orchestrator/validation/baselines/trends.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/store/figure_records.hpp"
#include "orchestrator/validation/baselines/known_parts.hpp"
#include "results/norms.hpp"

namespace requal {
namespace {

using Histories = std::vector<FigureHistory>;

std::optional<Histories> histories_of(Transaction& transaction, const std::string& name) {
  FigureRecords records(transaction);
  const auto host = transaction.find_host(name);
  if (!host) {
    const auto history = records.history(name);
    return history ? std::optional(Histories{*history}) : std::nullopt;
  }
  Histories histories;
  for (const Part& part : known_parts(*host, PartBook(transaction).list({.host = host->name}))) {
    if (auto history = records.history(history_name(host->name, part));
        history && history->host == host->name &&
        std::ranges::count(histories, history->name, &FigureHistory::name) == 0) {
      histories.push_back(std::move(*history));
    }
  }
  return histories;
}

FigureTrend trend_of(const FigureSeries& series, bool emulated) {
  FigureTrend trend{.check = series.check,
                    .figure = series.figure,
                    .unit = series.unit,
                    .load = series.load,
                    .points = std::vector<TrendPoint>(series.levels.size()),
                    .limit = series.limit,
                    .fleet = series.fleet,
                    .usual = series.usual_runs > 0 ? std::optional(series.usual) : std::nullopt};
  for (size_t run = 0; run < trend.points.size(); ++run) {
    trend.points[run] = {series.times_s.at(run) * 1000, series.levels[run]};
  }
  if (const auto drift = drift_of(series.times_s, series.levels, series.unit); drift && !emulated) {
    trend.drift_per_day = drift->per_day;
    if (series.limit) {
      trend.days_to_limit = std::max(0.0, (*series.limit - drift->level) / drift->per_day);
    }
  }
  return trend;
}

std::vector<PartTrend> trends_in(const Histories& histories) {
  std::vector<PartTrend> trends;
  trends.reserve(histories.size());
  for (const FigureHistory& history : histories) {
    std::vector<FigureTrend> figures(history.series.size());
    std::ranges::transform(history.series, figures.begin(), [&](const FigureSeries& series) {
      return trend_of(series, history.emulated);
    });
    trends.push_back({history.name, history.host, history.part, history.model, history.emulated,
                      history.flags, std::move(figures)});
  }
  return trends;
}

}  // namespace

std::optional<std::vector<PartTrend>> trends_of(Transaction& transaction, const std::string& name) {
  const auto histories = histories_of(transaction, name);
  return histories ? std::optional(trends_in(*histories)) : std::nullopt;
}

std::vector<PartTrend> flagged_parts(Transaction& transaction, const std::string& after,
                                     int limit) {
  Histories histories = FigureRecords(transaction).flagged_after(after, limit);
  std::ranges::for_each(histories, [](FigureHistory& history) { history.series.clear(); });
  return trends_in(histories);
}

std::optional<std::vector<PartTrend>> reset_trends(Transaction& transaction,
                                                   const std::string& name) {
  auto histories = histories_of(transaction, name);
  if (!histories) {
    return std::nullopt;
  }
  Strings parts;
  parts.reserve(histories->size());
  for (FigureHistory& history : *histories) {
    history.flags.clear();
    history.series.clear();
    FigureRecords(transaction).save_history(history);
    parts.push_back(history.name);
  }
  if (!parts.empty()) {
    transaction.audit(histories->front().host, "trends reset", join(parts));
  }
  return trends_in(*histories);
}

std::string no_trends_of(const std::string& name) {
  return fmt::format("'{}' is no host, and no serial of a part that has been measured",
                     printable(name, 100));
}

}  // namespace requal
