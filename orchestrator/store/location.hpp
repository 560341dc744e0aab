#pragma once
// Which database a state folder has: its own SQLite file, unless it names a PostgreSQL.
#include "orchestrator/store/database.hpp"
#include "platform/described.hpp"

namespace requal::sql {

inline constexpr const char* kSqliteFile = "requal.db";
inline constexpr const char* kLocationFile = "database.json";

struct PostgresLocation {
  int version = 1;
  std::string url;  // as libpq reads it; it may hold a password
  // A writer that is silent for this long is cut off, since all others wait for it.
  double stall_limit_s = 10;
  double statement_limit_s = 30;
};
BOOST_DESCRIBE_STRUCT(PostgresLocation, (), (version, url, stall_limit_s, statement_limit_s))

// These throw InputError if the file or the URL is wrong.
std::optional<PostgresLocation> read_location(const fs::path& state_dir);
std::unique_ptr<Database> open_postgres(const PostgresLocation& location);
// With its schema as it is. Throws StoreError if the folder's SQLite file was lost.
std::unique_ptr<Database> open_database(const fs::path& state_dir);

// With nothing, the folder goes back to its SQLite file.
void write_location(const fs::path& state_dir, const std::optional<PostgresLocation>& location);

}  // namespace requal::sql
