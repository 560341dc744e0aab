#include "orchestrator/store/transfer.hpp"

#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "orchestrator/store/migrations.hpp"
#include "orchestrator/store/roster_records.hpp"
#include "orchestrator/store/store_error.hpp"
#include "platform/error.hpp"
#include "platform/json.hpp"

namespace requal {
namespace {

using sql::Database;
using sql::Row;

struct Table {
  std::string name;
  Strings columns;
  Strings readings;  // of each column, and how such a value is written back
  Strings writings;
  std::string counter;  // its AUTOINCREMENT column
  Strings parents;

  // It says who is running now, which no copy can know.
  [[nodiscard]] bool is_transient() const { return is_one_of(name, {"servers", "engine_changes"}); }
  [[nodiscard]] std::string selection() const {
    return fmt::format("SELECT {} FROM {}", join(readings), name);
  }
};

Table describe_table(Database& model, const Row& entry) {
  Table table{.name = entry.text(0)};
  for (const Row& column : model.query(
           R"(SELECT name, type, "notnull", pk FROM pragma_table_info($1))", {table.name})) {
    const std::string& name = table.columns.emplace_back(column.text(0));
    const size_t number = table.columns.size();
    // A row has no NULL of its own, so there a value is marked with '='.
    const bool may_be_null = column.number(2) == 0 && column.number(3) == 0;
    table.readings.push_back(may_be_null ? fmt::format("'=' || CAST({} AS TEXT)", name) : name);
    table.writings.push_back(may_be_null
                                 ? fmt::format("CAST(substr(nullif(${}, ''), 2) AS {})", number,
                                               column.text(1) == "TEXT" ? "TEXT" : "BIGINT")
                                 : fmt::format("${}", number));
    if (column.number(3) != 0 && contains(entry.text(1), "AUTOINCREMENT")) {
      table.counter = name;
    }
  }
  table.parents =
      all_of(model.query(R"(SELECT "table" FROM pragma_foreign_key_list($1) WHERE "table" <> $1)",
                         {table.name}),
             [](const Row& row) { return row.text(0); });
  return table;
}

// As this release's schema makes them, each after those that it refers to.
std::vector<Table> all_tables() {
  const auto model = sql::open_sqlite(":memory:");
  sql::migrate(*model, sql::migrations());
  std::vector<Table> tables = all_of(
      model->query(
          "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"),
      std::bind_front(describe_table, std::ref(*model)));
  std::set<std::string> placed;
  for (auto next = tables.begin(); next != tables.end(); ++next) {
    const auto ready = std::find_if(next, tables.end(), [&](const Table& table) {
      return std::ranges::all_of(table.parents, [&](auto& name) { return placed.contains(name); });
    });
    if (ready == tables.end()) {
      throw std::logic_error("the schema's tables refer to each other in a circle");
    }
    std::iter_swap(next, ready);
    placed.insert(next->name);
  }
  return tables;
}

// Of rows in any order.
struct Digest {
  int64_t rows = 0;
  uint64_t sum = 0;

  void add(const Row& row) {
    std::string cells;
    for (const sql::Cell& cell : row.cells) {
      const auto* text = std::get_if<std::string>(&cell);
      cells += text == nullptr ? std::to_string(std::get<int64_t>(cell))
                               : sql::mended_text(*text).value_or(*text);
      cells += '\0';
    }
    ++rows;
    sum += std::hash<std::string>()(cells);
  }
  bool operator==(const Digest&) const = default;
};

void expect_no_stop(const std::stop_token& stop) {
  if (stop.stop_requested()) {
    throw std::runtime_error("interrupted, and nothing was changed");
  }
}

// Both are in a transaction, and `target` is empty.
RowCounts copy_rows(Database& source, Database& target, const std::stop_token& stop) {
  source.allow_long_work();
  target.allow_long_work();
  RowCounts counts;
  for (const Table& table : all_tables()) {
    if (table.is_transient()) {
      continue;
    }
    Digest read;
    sql::Inserter inserter(target,
                           fmt::format("INSERT INTO {} ({})", table.name, join(table.columns)),
                           "(" + join(table.writings) + ")");
    source.scan(table.selection(), [&](Row row) {
      expect_no_stop(stop);
      read.add(row);
      inserter.add(std::move(row.cells));
    });
    inserter.flush();
    Digest written;
    target.scan(table.selection(), [&](const Row& row) { written.add(row); });
    if (written != read) {
      throw std::runtime_error(fmt::format("the table {} of {} is not as it was in {}", table.name,
                                           target.name(), source.name()));
    }
    if (!table.counter.empty()) {
      target.set_last_id(table.name, table.counter, source.last_id(table.name, table.counter));
    }
    counts[table.name] = read.rows;
  }
  // Should a server wake that was taken for dead, it has no lease, and must read everything again.
  target.query("UPDATE work_leases SET server = ''");
  target.query("INSERT INTO engine_changes VALUES ($1, '{}')", {target.now_ms() * 1000});
  return counts;
}

std::unique_ptr<Database> migrated(std::unique_ptr<Database> database) {
  sql::migrate(*database, sql::migrations());
  return database;
}

bool has_data(Database& database) {
  return std::ranges::any_of(all_tables(), [&](const Table& table) {
    return !table.is_transient() && table.name != "work_leases" &&
           !database.query(fmt::format("SELECT 1 FROM {} LIMIT 1", table.name)).empty();
  });
}

// Not even the audit log's triggers stop this.
void make_empty(Database& database) {
  database.allow_long_work();
  for (const Table& table : all_tables()) {
    database.run_script(fmt::format("DROP TABLE {} CASCADE", table.name));
  }
  sql::apply_migrations(database, sql::migrations(), 0);
}

// Keeps this folder's server from starting meanwhile.
UniqueFd lock_out_server(const fs::path& state_dir) try {
  fs::create_directories(state_dir);
  const fs::path file = state_dir / "server.lock";
  return fs::exists(file) ? lock_file(file, Deadline(Seconds(0))) : UniqueFd();
} catch (const TimeoutError&) {
  throw InputError(fmt::format("a server has the state in {}; stop it first", state_dir.string()));
}

void expect_unused(Transaction& transaction) {
  RosterBook roster(transaction);
  for (const ServerEntry& server : roster.servers()) {
    if (roster.is_shared() && roster.is_alive(server)) {
      throw InputError(fmt::format("the server at {} on {} has {}; stop it first", server.url,
                                   server.process.machine, roster.database_name()));
    }
  }
  for (const std::string& host : transaction.leased_hosts()) {
    const Lease lease = transaction.lease(host).value_or(Lease());
    if (lease.owner && !is_known_dead(*lease.owner) && lease.expires_ms > unix_now_ms()) {
      throw InputError(fmt::format("{} is busy with run {}; wait for its end", host, lease.run_id));
    }
  }
}

void move_durably(const fs::path& from, const fs::path& to) {
  fs::rename(from, to);
  if (fsync(open_file(to.parent_path(), O_RDONLY).get()) != 0) {
    throw_errno("cannot write " + to.string());
  }
}

// `source` is in a transaction. The file appears once it is whole, and only its owner can read it.
RowCounts write_backup(Database& source, const fs::path& file, const std::stop_token& stop) {
  const TempDir folder(file.parent_path());
  const fs::path made = folder.path() / file.filename();
  auto target = migrated(sql::open_sqlite(made));
  target->run_script("PRAGMA journal_mode = DELETE");
  target->begin(true);
  RowCounts counts = copy_rows(source, *target, stop);
  target->commit();
  target.reset();
  fs::permissions(made, fs::perms::owner_read | fs::perms::owner_write);
  expect_no_stop(stop);
  move_durably(made, file);
  return counts;
}

// A copy of it in `folder`, brought up to this release.
std::unique_ptr<Database> open_backup(const fs::path& file, const fs::path& folder) {
  if (!fs::is_regular_file(file)) {
    throw InputError("there is no file " + printable(file.string()));
  }
  if (fs::exists(file.string() + "-wal")) {
    throw InputError(file.string() + " is a database in use; take a `requal store backup` of it");
  }
  const fs::path copy = folder / "backup";
  fs::copy_file(file, copy);
  fs::permissions(copy, fs::perms::owner_read | fs::perms::owner_write);
  try {
    auto database = sql::open_sqlite(copy);
    if (const std::string health = database->query("PRAGMA quick_check(1)").at(0).text(0);
        health != "ok" || database->version() == 0) {
      throw std::runtime_error(health != "ok" ? printable(health) : "it has none of our tables");
    }
    return migrated(std::move(database));
  } catch (const std::runtime_error& error) {
    const std::string cause =
        replace_all(replace_all(error.what(), copy.string() + ": ", ""), copy.string(), "it");
    // The advice that follows is for a store, and not for a backup.
    throw InputError(
        fmt::format("{} cannot be restored: {}", file.string(), cause.substr(0, cause.find("; "))));
  }
}

RowCounts count_rows(Database& database) {
  database.allow_long_work();
  RowCounts counts;
  for (const Table& table : all_tables()) {
    if (!table.is_transient()) {
      counts[table.name] = database.query("SELECT count(*) FROM " + table.name).at(0).number(0);
    }
  }
  return counts;
}

// What a restore must know of the store that it replaces.
struct Replaced {
  bool has_data = false;
  std::optional<std::vector<ReplacedHost>> hosts{std::in_place};  // nothing if they cannot be read
};

Replaced look_at(Database& database, Transaction& transaction) {
  expect_unused(transaction);
  try {
    return {has_data(database), replaced_hosts(transaction)};
  } catch (const JsonError&) {
    return {true, std::nullopt};
  }
}

// One that is too damaged to say is the likeliest to be restored.
Replaced look_at_sqlite(const fs::path& state_dir) try {
  const fs::path file = state_dir / sql::kSqliteFile;
  if (!fs::exists(file)) {
    return {.hosts = fs::exists(file.string() + "-wal") ? std::nullopt : Replaced().hosts};
  }
  const auto database = migrated(sql::open_database(state_dir));
  Transaction reading(*database, false, "");
  return look_at(*database, reading);
} catch (const DamagedStore&) {
  return {true, std::nullopt};
} catch (const StoreError&) {
  throw;
} catch (const InputError&) {
  throw;
} catch (const std::runtime_error&) {
  return {true, std::nullopt};
}

// Where that data is to be kept, if there is any.
fs::path make_way(const fs::path& state_dir, const Restoring& request, bool is_needed) {
  if (is_needed && !request.replaces) {
    throw InputError("the store is not empty; with --replace, what it holds is first set aside");
  }
  return is_needed ? state_dir / fmt::format("replaced-{}.db",
                                             replace_all(format_time(unix_now_ms()), ":", ""))
                   : fs::path();
}

// Adds to our copy of the backup what the restored store must have beyond it.
Restored prepare_backup(Database& backup, const Replaced& old, const fs::path& state_dir,
                        const Restoring& request) {
  Transaction writing(backup, true, request.actor);
  Restored restored{.rows = count_rows(backup),
                    .replaced = make_way(state_dir, request, old.has_data),
                    .carried = old.hosts ? carry_holds(*old.hosts, writing) : CarriedHolds(),
                    .could_read_replaced = old.hosts.has_value()};
  writing.audit("", "store restored",
                fmt::format("from {}{}{}", fs::absolute(request.file).string(),
                            restored.replaced.empty() ? "" : "; what it held is in ",
                            restored.replaced.string()));
  writing.commit();
  return restored;
}

Restored restore_postgres(Database& backup, const fs::path& state_dir, const Restoring& request) {
  const auto target = migrated(sql::open_database(state_dir));
  Transaction writing(*target, true, request.actor);
  target->allow_long_work();
  Restored restored = prepare_backup(backup, look_at(*target, writing), state_dir, request);
  if (request.dry_run) {
    return restored;
  }
  if (!restored.replaced.empty()) {
    write_backup(*target, restored.replaced, request.stop);
  }
  make_empty(*target);
  const Transaction reading(backup, false, "");
  copy_rows(backup, *target, request.stop);
  expect_no_stop(request.stop);
  writing.commit();
  return restored;
}

Restored restore_sqlite(Database& backup, const fs::path& state_dir, const Restoring& request) {
  Restored restored = prepare_backup(backup, look_at_sqlite(state_dir), state_dir, request);
  if (request.dry_run) {
    return restored;
  }
  const TempDir folder(state_dir);
  const Transaction reading(backup, false, "");
  write_backup(backup, folder.path() / sql::kSqliteFile, request.stop);
  expect_no_stop(request.stop);
  const fs::path file = state_dir / sql::kSqliteFile;
  if (!restored.replaced.empty()) {
    fs::create_hard_link(file, restored.replaced);
    std::error_code absent;
    fs::rename(file.string() + "-wal", restored.replaced.string() + "-wal", absent);
  }
  for (const char* ending : {"-wal", "-shm"}) {
    fs::remove(file.string() + ending);
  }
  move_durably(folder.path() / sql::kSqliteFile, file);
  return restored;
}

}  // namespace

RowCounts count_rows(const fs::path& state_dir) {
  const auto database = migrated(sql::open_database(state_dir));
  const Transaction reading(*database, false, "");
  return count_rows(*database);
}

RowCounts back_up(const fs::path& state_dir, const fs::path& file, const std::stop_token& stop) {
  const fs::path place = fs::absolute(file);
  if (fs::exists(place)) {
    throw InputError(printable(file.string()) + " exists, and a backup replaces nothing");
  }
  if (!fs::is_directory(place.parent_path())) {
    throw InputError("there is no folder " + printable(place.parent_path().string()));
  }
  if (!sql::read_location(state_dir) && !fs::exists(state_dir / sql::kSqliteFile)) {
    throw InputError(state_dir.string() + " has no database");
  }
  const auto source = migrated(sql::open_database(state_dir));
  const Transaction reading(*source, false, "");
  return write_backup(*source, place, stop);
}

Restored restore(const fs::path& state_dir, const Restoring& request) {
  const UniqueFd lock = lock_out_server(state_dir);
  const TempDir folder(state_dir);
  const auto backup = open_backup(request.file, folder.path());
  return sql::read_location(state_dir) ? restore_postgres(*backup, state_dir, request)
                                       : restore_sqlite(*backup, state_dir, request);
}

RowCounts copy_to_postgres(const fs::path& state_dir, const sql::PostgresLocation& location,
                           const std::string& actor, const std::stop_token& stop) {
  if (!sql::read_location(state_dir) && !fs::exists(state_dir / sql::kSqliteFile)) {
    throw InputError(state_dir.string() + " has nothing to copy; see `requal store use`");
  }
  if (sql::read_location(state_dir)) {
    throw InputError(state_dir.string() +
                     " does not keep its state in SQLite; see `requal store show`");
  }
  const UniqueFd lock = lock_out_server(state_dir);
  const auto target = migrated(sql::open_postgres(location));
  const auto source = migrated(sql::open_database(state_dir));
  Transaction still(*source, true, actor);  // so that nothing is written behind the copy
  Transaction writing(*target, true, actor);
  expect_unused(still);
  expect_unused(writing);
  if (has_data(*target)) {
    throw InputError(target->name() +
                     " is not empty; to share it as it is, see `requal store use`");
  }
  make_empty(*target);
  RowCounts counts = copy_rows(*source, *target, stop);
  expect_no_stop(stop);
  writing.audit("", "store copied", fmt::format("from {} to {}", source->name(), target->name()));
  writing.commit();
  sql::write_location(state_dir, location);
  return counts;
}

void use_database(const fs::path& state_dir, const std::optional<sql::PostgresLocation>& location) {
  const UniqueFd lock = lock_out_server(state_dir);
  if (location) {
    migrated(sql::open_postgres(*location));
  }
  sql::write_location(state_dir, location);
}

}  // namespace requal
