#pragma once
// The only code that compares a value with what is asked of it.
#include <cstdint>
#include <string>

#include "results/judgement.hpp"

namespace requal {

// False for NaN, infinity and empty text.
bool is_readable(const Value& value);

Standing compare(const Measurement& measurement, const Limit& limit);
Standing compare(const Measurement& measurement, const Requirement& requirement);
// The worst standing among the attempt's values of the limit's figure; `unreadable` if it has none.
Standing compare(const Attempt& attempt, const std::string& part, const Limit& limit);

// A provisional limit blames a part only if at least half of its siblings meet it. `alike` counts
// the part too.
bool siblings_bear_out(int64_t rendezvous, int64_t alike);

// "at least 2 GB/s"
std::string describe(const Limit& limit);
std::string describe(const Requirement& requirement, const std::string& unit);

// The limits of `check` on `part`.
std::vector<Limit> limits_on(const Criteria& criteria, const std::string& check, const Part& part);

// False where a second measurement would change nothing: for a lasting event, or a setting.
bool is_measured_again(const Limit& limit);

// The parts with a figure that missed its limit in every one of `attempts`, and that more attempts
// could settle.
Strings parts_always_low(const RunHeader& header, const std::vector<Attempt>& attempts);

}  // namespace requal
