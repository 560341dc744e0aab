#pragma once
// What the commands that change a host share.
#include "orchestrator/cli/session.hpp"

namespace requal::cli {

api::Client::Query dry_run_query(bool dry_run);

// Finishes or rolls back the host's run if the process that drove it is gone.
void recover_if_abandoned(const Session& session, const std::string& host);

// "gpu1 is unverified; owes an erasure.", and then `closing`.
ExitStatus print_host(const Session& session, const json::value& host, bool dry_run,
                      const std::string& closing = "");

}  // namespace requal::cli
