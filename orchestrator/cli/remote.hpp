#pragma once
// Commands that go through a server.
#include "orchestrator/cli/session.hpp"
#include "orchestrator/server/api/client.hpp"
#include "orchestrator/validation/launch.hpp"

namespace requal::cli {

// To the server that was named, or else to the one that runs on the state folder. Throws
// InputError.
api::Client connect(const Session& session);
// `given`, or else the only one that the token sees.
std::string cluster_meant(api::Client& client, const std::string& given);

}  // namespace requal::cli
