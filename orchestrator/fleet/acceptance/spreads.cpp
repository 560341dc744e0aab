#include "orchestrator/fleet/acceptance/spreads.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "results/norms.hpp"
#include "results/units.hpp"

namespace requal::acceptance {
namespace {

constexpr int kBins = 24;
constexpr size_t kMostOutliersNamed = 10;
// An outlier is this many robust deviations from the median, and this share of it.
constexpr double kDeviations = 3.5;
constexpr double kDeviationPerMad = 1.4826;
constexpr double kLeastShare = 0.05;
constexpr size_t kFewestToCompare = 3;

}  // namespace

void Spreads::add(const std::string& host, const JudgedRun& run) {
  for (const JudgedMeasurement& judged : run.judgement.measurements) {
    const Measurement& it = judged.measurement;
    const auto* value = std::get_if<double>(&it.value);
    if (value == nullptr || !std::isfinite(*value) || judged.alone || !it.requirements.empty() ||
        it.name.find(kDetailMark) != std::string::npos ||
        (judged.standing == Standing::unjudged && !measures_speed(it.unit))) {
      continue;
    }
    Series& series = series_[{judged.check, it.name}];
    series.spread = {judged.check, it.name, it.unit, judged.expected};
    const bool lower_is_better =
        convert_unit(1, it.unit, "s") || judged.expected.starts_with("at most");
    double& kept = series.values.try_emplace({host, it.part}, *value).first->second;
    kept = lower_is_better ? std::min(kept, *value) : std::max(kept, *value);
  }
}

std::vector<Spread> Spreads::all() const {
  std::vector<Spread> spreads;
  for (const auto& [key, series] : series_) {
    Spread& spread = spreads.emplace_back(series.spread);
    std::vector<double> values;
    std::ranges::copy(std::views::values(series.values), std::back_inserter(values));
    spread.count = static_cast<int>(values.size());
    spread.least = std::ranges::min(values);
    spread.most = std::ranges::max(values);
    spread.median = median_of(values);
    spread.bins.resize(kBins);
    const double width = spread.most - spread.least;
    for (double& value : values) {
      ++spread.bins[width > 0 ? std::min(static_cast<int>((value - spread.least) / width * kBins),
                                         kBins - 1)
                              : kBins / 2];
      value = std::abs(value - spread.median);
    }
    const double farthest = std::max(kDeviations * kDeviationPerMad * median_of(values),
                                     kLeastShare * std::abs(spread.median));
    for (const auto& [part, value] : series.values) {
      if (values.size() >= kFewestToCompare && std::abs(value - spread.median) > farthest) {
        spread.outliers.push_back({part.first, part.second, value});
      }
    }
    std::ranges::stable_sort(spread.outliers, std::greater(),
                             [&](const Outlier& it) { return std::abs(it.value - spread.median); });
    spread.outlier_count = static_cast<int>(spread.outliers.size());
    spread.outliers.resize(std::min(spread.outliers.size(), kMostOutliersNamed));
  }
  return spreads;
}

}  // namespace requal::acceptance
