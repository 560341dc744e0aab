#pragma once
#include "orchestrator/store/database.hpp"
#include "platform/text.hpp"

namespace requal::sql {

// The versions before it were never released, and their scripts are empty.
inline constexpr size_t kOldestVersion = 4;

// The script at index N takes a database from version N to N + 1, and is made of the files in
// schema/ whose names start with N + 1. One that has been released is never edited: add another.
Strings migrations();

// Within the caller's transaction.
void apply_migrations(Database& database, const Strings& scripts, size_t from_version);

// Applies the scripts that are due, all or none. Refuses a database from a newer release, or
// one older than kOldestVersion.
void migrate(Database& database, const Strings& scripts);

}  // namespace requal::sql
