#pragma once
#include "results/judgement.hpp"
#include "results/record.hpp"

namespace requal {

// In the summary of a low figure that is not held against its part.
inline constexpr const char* kExcusedBySetUp = "on a host whose set-up can explain it: ";

// The one place where a verdict is made. Pure, so a stored run gives the same answer again.
Judgement judge(const RunRecord& record);

bool has_failed(const Judgement& judgement, const std::string& part);

}  // namespace requal
