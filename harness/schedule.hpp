#pragma once
// Checks start in the plan's order, each as soon as no earlier one needs any of its parts.
#include "harness/job.hpp"
#include "platform/clock.hpp"

namespace requal {

bool share_a_part(const CheckJob& one, const CheckJob& other);

// By the checks' estimates, given what `record` holds at `now_ms`.
Seconds time_left(const Job& job, const RunRecord& record, int64_t now_ms);

// No job takes longer, even if every figure is measured three times and every attempt hangs.
Seconds longest_time(const Job& job);

}  // namespace requal
