#pragma once
// Moves all that a store holds. Each copy is read back and compared before it counts. What is
// refused throws InputError, and has changed nothing. Nor has what a stop ends.
#include <map>

#include "orchestrator/store/carried_holds.hpp"
#include "orchestrator/store/location.hpp"

namespace requal {

// By table.
using RowCounts = std::map<std::string, int64_t>;

RowCounts count_rows(const fs::path& state_dir);

// Of one moment, while servers and commands go on. `file` is a new SQLite file, whichever kind the
// store is.
RowCounts back_up(const fs::path& state_dir, const fs::path& file,
                  const std::stop_token& stop = {});

struct Restoring {
  fs::path file;
  std::string actor;
  bool replaces = false;  // data that is there
  bool dry_run = false;
  std::stop_token stop;
};
struct Restored {
  RowCounts rows;
  fs::path replaced;  // a backup of what was there; empty if nothing was
  CarriedHolds carried;
  bool could_read_replaced = true;
};
// Refused while a server or a run has the store.
Restored restore(const fs::path& state_dir, const Restoring& request);

// From the folder's SQLite file to an empty PostgreSQL, which the folder has from then on.
RowCounts copy_to_postgres(const fs::path& state_dir, const sql::PostgresLocation& location,
                           const std::string& actor, const std::stop_token& stop = {});
// Copies nothing. With no location, the folder has its SQLite file again.
void use_database(const fs::path& state_dir, const std::optional<sql::PostgresLocation>& location);

}  // namespace requal
