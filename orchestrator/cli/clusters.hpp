#pragma once
#include "orchestrator/cli/session.hpp"

namespace requal::cli {

// `given`, or else the only one that the caller sees. Throws InputError.
std::string cluster_meant(const Session& session, const std::string& given);

}  // namespace requal::cli
