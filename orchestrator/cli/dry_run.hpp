#pragma once
#include "orchestrator/cli/session.hpp"
#include "orchestrator/validation/rehearsal.hpp"

namespace requal::cli {

// Prints the steps, the drives that they would erase, and what the survey has already found.
ExitStatus print_dry_run(const Session& session, const DryRun& dry);

// Each with its remedy, and an empty line.
std::string troubles_text(const Troubles& troubles);

}  // namespace requal::cli
