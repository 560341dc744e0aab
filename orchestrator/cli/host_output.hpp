#pragma once
// What the commands that change a host share.
#include "orchestrator/cli/listing.hpp"

namespace requal::cli {

// Finishes or rolls back the host's run if the process that drove it is gone.
void recover_if_abandoned(const Session& session, const std::string& host);

// "gpu1 is unverified; owes an erasure.", and then `closing`.
ExitStatus print_host(const Session& session, const json::value& host, bool dry_run,
                      const std::string& closing = "");

}  // namespace requal::cli
