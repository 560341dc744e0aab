#pragma once
#include "orchestrator/remediation/engine.hpp"

namespace requal::remediation {

// These throw Refusal where the engine would refuse HostRenamed or HostForgotten, so a dry run can
// ask too.
void expect_renameable(const State& state, const std::string& host);
void expect_forgettable(const State& state, const std::string& host);

}  // namespace requal::remediation
