#pragma once
// The engine's state in the store.
#include "orchestrator/remediation/engine.hpp"
#include "orchestrator/store/store.hpp"

namespace requal::remediation {

// With `keys`, only those of them that exist.
State load_state(Transaction& store, const Changes* keys = nullptr);
void save_changes(Transaction& store, const State& state, const Changes& changes);

std::optional<Repair> find_repair(Transaction& store, int64_t id);
// Newest first.
std::vector<Repair> find_repairs(Transaction& store, const Filter& filter);

// For the other servers of a shared store. Returns the version that the records now have.
int64_t announce_changes(Transaction& store, int64_t old_version, const Changes& keys);
// Adds their keys, and returns the last version; nothing if some are no longer kept.
std::optional<int64_t> changes_since(Transaction& store, int64_t version, Changes& keys);

}  // namespace requal::remediation
