#pragma once
// What a host has had, and what its pool has had, beyond what its profile says.
#include "orchestrator/store/store.hpp"

namespace requal {

// Holds a run to the host's past, and to the hosts that share its pool and profile.
void add_precedents(Store& store, const Host& host, Criteria& criteria);

// Takes the host as its last survey found it: it no longer owes the parts, memory and cores that it
// had before, or that its pool has. Returns what is forgotten. Throws InputError.
Strings accept_host(Transaction& transaction, const std::string& name, const std::string& reason);

}  // namespace requal
