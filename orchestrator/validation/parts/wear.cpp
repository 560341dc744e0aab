#include "orchestrator/validation/parts/wear.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "orchestrator/validation/parts/fields.hpp"
#include "results/gpu_wear.hpp"

namespace requal {
namespace {

// A plan may read a count before a load and after it.
std::optional<double> last_reading(const RunRecord& record, const std::string& part,
                                   const std::string& name) {
  std::optional<double> last;
  for (const Attempt& attempt : record.attempts) {
    for (const Measurement& measurement : attempt.measurements) {
      const auto* count = std::get_if<double>(&measurement.value);
      if (measurement.part == part && measurement.name == name && count != nullptr &&
          std::isfinite(*count) && *count >= 0) {
        last = *count;
      }
    }
  }
  return last;
}

std::string change_of(double from, double to) {
  return from == to ? "" : fmt::format("{:+.0f}", to - from);
}

}  // namespace

std::string take_wear(PartRecord& part, const RunRecord& record, const std::string& name,
                      int64_t now_ms) {
  Strings changes;
  for (const std::string figure : gpu_wear::kCounts) {
    const std::optional<double> count = last_reading(record, name, figure);
    if (!count) {
      continue;
    }
    const auto kept = std::ranges::find(part.wear, figure, &WearCount::name);
    if (kept == part.wear.end()) {
      part.wear.push_back({figure, *count, now_ms, *count, *count, now_ms});
      continue;
    }
    kept->previous = std::exchange(kept->count, *count);
    kept->read_ms = now_ms;
    // Corrected errors may grow at each run, and would crowd all else out of the history. A fall
    // means that someone cleared the counts.
    const bool is_routine = is_one_of(figure, {gpu_wear::kDramCorrected, gpu_wear::kSramCorrected});
    if (*count < kept->previous || (*count > kept->previous && !is_routine)) {
      changes.push_back(fmt::format("{} from {:.0f} to {:.0f}", figure, kept->previous, *count));
    }
  }
  return join(changes);
}

std::vector<Strings> wear_rows(const PartRecord& part) {
  std::vector<Strings> rows{{"WEAR", "COUNT", "READ", "SINCE THE RUN BEFORE", "IN ALL"}};
  for (const WearCount& wear : part.wear) {
    const std::string in_all = change_of(wear.first, wear.count);
    rows.push_back({wear.name, fmt::format("{:.0f}", wear.count), date_of(wear.read_ms),
                    change_of(wear.previous, wear.count),
                    in_all.empty() ? "" : in_all + " since " + date_of(wear.first_ms)});
  }
  return rows;
}

}  // namespace requal
