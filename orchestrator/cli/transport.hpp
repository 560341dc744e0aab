#pragma once
#include "orchestrator/cli/session.hpp"

namespace requal::cli {

// To the server that was named. With none named, each request goes to the one that has the state
// folder at that moment, or else is answered within this process. Throws InputError.
api::Transport transport_for(const Site& site, const ServerChoice& choice);

}  // namespace requal::cli
