#include "harness/schedule.hpp"

#include <algorithm>

#include "results/inventory.hpp"

namespace requal {
namespace {

double part_count(const Job& job, const CheckJob& check) {
  const Parts parts = parts_under_test(job.header.criteria, job.header.parts);
  return static_cast<double>(parts_for(check, parts).size());
}

double estimate_s(const Job& job, const CheckJob& check) {
  const Part* host = find_part(job.header.parts, kHostPart);
  if (check.bytes_per_s <= 0 || host == nullptr) {
    return check.estimate_s;
  }
  return check.estimate_s +
         (std::min(host->capacity_bytes.value_or(0), check.settings.at(kSizeSetting)) /
          check.bytes_per_s);
}

double seconds_left(const Job& job, const CheckJob& check, const RunRecord& record,
                    int64_t now_ms) {
  const double parts = part_count(job, check);
  double attempts_to_start = check.in_turn ? parts : std::min(parts, 1.0);
  const double each_s = estimate_s(job, check);
  double running_s = 0;
  for (const Attempt& attempt : record.attempts) {
    if (attempt.check != check.name) {
      continue;
    }
    attempts_to_start -= attempt.scope.number == 1 ? 1 : 0;
    if (!attempt.ended) {
      const double spent_s = static_cast<double>(now_ms - attempt.started_ms) / 1000;
      running_s = std::max(each_s - spent_s, 1.0);
    }
  }
  return running_s + (std::max(attempts_to_start, 0.0) * each_s);
}

}  // namespace

bool share_a_part(const CheckJob& one, const CheckJob& other) {
  if (one.in_soak || other.in_soak) {
    return one.in_soak != other.in_soak;
  }
  const auto takes = [](const CheckJob& check, PartKind kind) {
    return std::ranges::count(check.kinds, kind) + std::ranges::count(check.uses, kind) > 0;
  };
  const auto other_takes = [&](PartKind kind) { return takes(other, kind); };
  const bool takes_everything = (takes(one, PartKind::host) || takes(other, PartKind::host)) &&
                                !(one.confined && other.confined);
  return one.exclusive || other.exclusive || takes_everything ||
         std::ranges::any_of(one.kinds, other_takes) || std::ranges::any_of(one.uses, other_takes);
}

Seconds time_left(const Job& job, const RunRecord& record, int64_t now_ms) {
  std::vector<double> ends_s;
  double last_end_s = 0;
  for (const CheckJob& check : job.checks) {
    double start_s = 0;
    for (size_t earlier = 0; earlier < ends_s.size(); ++earlier) {
      if (share_a_part(check, job.checks[earlier])) {
        start_s = std::max(start_s, ends_s[earlier]);
      }
    }
    ends_s.push_back(start_s + seconds_left(job, check, record, now_ms));
    last_end_s = std::max(last_end_s, ends_s.back());
  }
  return Seconds(last_end_s);
}

Seconds longest_time(const Job& job) {
  constexpr double kSlackPerAttemptS = 10;
  constexpr double kYearS = 365.0 * 86400;
  const Gathering group = job.gathering.value_or(Gathering());
  double total_s = 120 + (2 * (group.arrival_s + (group.steps * group.step_s)));
  for (const CheckJob& check : job.checks) {
    total_s +=
        3 * part_count(job, check) *
        (check.deadline_s + (check.with_peer ? kRendezvousLimit.most : 0) + kSlackPerAttemptS);
  }
  return Seconds(std::min(total_s, kYearS));
}

}  // namespace requal
