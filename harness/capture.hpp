#pragma once
#include <string>

#include "harness/job.hpp"

namespace requal {

// The text of a profile that the host of this run would pass: its parts where they are, and
// provisional limits a margin away from the worst figure of each kind.
std::string draft_profile(const std::string& name, const RunRecord& record,
                          const std::vector<CheckJob>& checks, const Catalog& catalog);

}  // namespace requal
