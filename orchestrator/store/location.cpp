#include "orchestrator/store/location.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "orchestrator/store/store_error.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"
#include "platform/text_file.hpp"

namespace requal::sql {
namespace {

// SQLite takes a file that was emptied for a new database, and deletes its log. So a new one gets
// its name only once it has its header, and what is shorter is known to be a loss.
void ensure_sqlite_file(const fs::path& file) {
  constexpr uintmax_t kHeaderBytes = 100;
  const std::string log = file.string() + "-wal";
  const auto loss = [&](const char* what) {
    return DamagedStore(fmt::format(
        "{0} {1}, so the store was lost; put a backup in its place with `requal store restore FILE "
        "--replace`, or remove {0}* to start with an empty store",
        file.string(), what));
  };
  // In this order, since another process may make both meanwhile.
  const bool has_log = fs::exists(log);
  if (!fs::exists(fs::symlink_status(file))) {
    if (has_log) {
      throw loss("is gone and its -wal file is left");
    }
    const TempDir folder(file.parent_path());
    const fs::path made = folder.path() / kSqliteFile;
    open_sqlite(made);
    // Some filesystems have only one of the two calls.
    if (link(made.c_str(), file.c_str()) != 0 && errno != EEXIST &&
        renameat2(AT_FDCWD, made.c_str(), AT_FDCWD, file.c_str(), RENAME_NOREPLACE) != 0 &&
        errno != EEXIST) {
      throw_errno("cannot make " + file.string());
    }
  }
  if (fs::is_regular_file(file) && fs::file_size(file) < kHeaderBytes) {
    throw loss("is empty or cut off");
  }
}

}  // namespace

std::optional<PostgresLocation> read_location(const fs::path& state_dir) {
  const fs::path file = state_dir / kLocationFile;
  if (!fs::exists(fs::symlink_status(file))) {
    return std::nullopt;
  }
  const auto wrong = [&](const std::string& cause) {
    return InputError(fmt::format("{}: {}; see `requal store use`", file.string(), cause));
  };
  PostgresLocation location;
  try {
    location = decode<PostgresLocation>(read_text_file(file, 64 * kKiB));
  } catch (const JsonError& error) {
    throw wrong(error.what());
  }
  if (location.version != PostgresLocation().version) {
    throw wrong(fmt::format("this requal does not read version {}", location.version));
  }
  if (location.url.empty()) {
    throw wrong("it has no `url`");
  }
  for (const double limit_s : {location.stall_limit_s, location.statement_limit_s}) {
    if (limit_s < 1 || limit_s > 3600) {
      throw wrong("a limit is from 1 to 3600 seconds");
    }
  }
  return location;
}

std::unique_ptr<Database> open_database(const fs::path& state_dir) {
  fs::create_directories(state_dir);
  if (const auto location = read_location(state_dir)) {
    return open_postgres(*location);
  }
  ensure_sqlite_file(state_dir / kSqliteFile);
  return open_sqlite(state_dir / kSqliteFile);
}

void write_location(const fs::path& state_dir, const std::optional<PostgresLocation>& location) {
  if (!location) {
    fs::remove(state_dir / kLocationFile);
    return;
  }
  fs::create_directories(state_dir);
  const TempDir folder(state_dir);  // so that others never can read it
  write_file(folder.path() / "new", pretty_json(to_json(*location)));
  fs::permissions(folder.path() / "new", fs::perms::owner_read | fs::perms::owner_write);
  fs::rename(folder.path() / "new", state_dir / kLocationFile);
}

}  // namespace requal::sql
