#include <unordered_map>

#include <fmt/format.h>
#include <sqlite3.h>

#include "orchestrator/store/database.hpp"
#include "orchestrator/store/store_error.hpp"
#include "platform/text.hpp"

namespace requal::sql {
namespace {

constexpr int kBusyLimitMs = 30'000;

Row read_row(sqlite3_stmt* statement) {
  Row row;
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    if (sqlite3_column_type(statement, column) == SQLITE_INTEGER) {
      row.cells.emplace_back(sqlite3_column_int64(statement, column));
    } else {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
      row.cells.emplace_back(text != nullptr ? text : "");
    }
  }
  return row;
}

class Sqlite final : public Database {
 public:
  explicit Sqlite(const fs::path& file);

  std::vector<Row> query(const std::string& statement,
                         const std::vector<Cell>& parameters) override;
  void run_script(const std::string& statements) override;
  void scan(const std::string& statement, const std::function<void(Row)>& each) override;
  void begin(bool writes) override { query(writes ? "BEGIN IMMEDIATE" : "BEGIN", {}); }
  void commit() override { query("COMMIT", {}); }
  void roll_back() noexcept override;
  size_t version() override {
    return static_cast<size_t>(query("PRAGMA user_version", {}).at(0).number(0));
  }
  void change_schema(const std::string& script, size_t new_version) override {
    run_script(script);
    run_script(fmt::format("PRAGMA user_version = {}", new_version));
  }
  int64_t last_id(const std::string& table, const std::string& /*column*/) override {
    const auto rows = query("SELECT seq FROM sqlite_sequence WHERE name = $1", {table});
    return rows.empty() ? 0 : rows.front().number(0);
  }
  void set_last_id(const std::string& table, const std::string& /*column*/, int64_t id) override {
    query("DELETE FROM sqlite_sequence WHERE name = $1", {table});
    query("INSERT INTO sqlite_sequence VALUES ($1, $2)", {table, id});
  }
  [[nodiscard]] bool is_shared() const override { return false; }
  int64_t now_ms() override { return unix_now_ms(); }
  [[nodiscard]] std::string name() const override { return file_; }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  void expect_ok(int status) const;
  sqlite3_stmt* prepare(const std::string& statement);

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<std::string, Statement> prepared_;
};

Sqlite::Sqlite(const fs::path& file) : file_(file), connection_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(file.c_str(), &opened);
  connection_.reset(opened);
  expect_ok(status);
  sqlite3_busy_timeout(opened, kBusyLimitMs);
  // When two processes make a new file at once, SQLite refuses one of them without waiting.
  const Deadline deadline{Seconds(kBusyLimitMs / 1000.0)};
  while (sqlite3_exec(opened, "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr) ==
             SQLITE_BUSY &&
         !deadline.passed()) {
    sleep_for(Seconds(0.01));
  }
  // Or each row of a large import would write its statement's journal to a temporary file.
  run_script("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY");
}

void Sqlite::expect_ok(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) {
    return;
  }
  const std::string what = fmt::format("{}: {}", file_.string(), sqlite3_errmsg(connection_.get()));
  switch (status) {
    case SQLITE_BUSY:
      throw StoreError(
          fmt::format("{}; another process has held it for {} s. Find it with `fuser -v {}`, end "
                      "or resume it, and try again",
                      what, kBusyLimitMs / 1000, shell_words({file_})));
    case SQLITE_FULL:
      throw StoreError(
          what + "; free some space on that disk, and try again. What was stored before is whole");
    case SQLITE_IOERR:
      throw StoreError(what +
                       "; see whether that disk is full, over a quota or failing, and try again");
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
      throw StoreError(
          what + "; this user must be able to write it and its folder, on a disk with free space");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      throw DamagedStore(what +
                         "; put a backup in its place with `requal store restore FILE --replace`");
    default:
      throw std::runtime_error(what);
  }
}

sqlite3_stmt* Sqlite::prepare(const std::string& statement) {
  if (const auto known = prepared_.find(statement); known != prepared_.end()) {
    return known->second.get();
  }
  if (constexpr size_t kMostKept = 256; prepared_.size() >= kMostKept) {
    prepared_.clear();
  }
  sqlite3_stmt* made = nullptr;
  const std::string numbered =
      with_parameters(statement, [](size_t number) { return fmt::format("?{}", number); });
  expect_ok(sqlite3_prepare_v2(connection_.get(), numbered.c_str(), -1, &made, nullptr));
  return prepared_.try_emplace(statement, made, sqlite3_finalize).first->second.get();
}

std::vector<Row> Sqlite::query(const std::string& statement, const std::vector<Cell>& parameters) {
  sqlite3_stmt* prepared = prepare(statement);
  const Statement reset_at_end(prepared, sqlite3_reset);
  sqlite3_clear_bindings(prepared);
  for (int index = 1; const Cell& parameter : parameters) {
    const auto* text = std::get_if<std::string>(&parameter);
    if (text == nullptr) {
      expect_ok(sqlite3_bind_int64(prepared, index, std::get<int64_t>(parameter)));
    } else if (const auto mended = mended_text(*text)) {
      expect_ok(sqlite3_bind_text(prepared, index, mended->c_str(), -1, SQLITE_TRANSIENT));
    } else {
      expect_ok(sqlite3_bind_text(prepared, index, text->c_str(), -1, SQLITE_STATIC));
    }
    ++index;
  }
  std::vector<Row> rows;
  int status = SQLITE_OK;
  while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
    rows.push_back(read_row(prepared));
  }
  expect_ok(status);
  return rows;
}

void Sqlite::scan(const std::string& statement, const std::function<void(Row)>& each) {
  const Statement prepared(prepare(statement), sqlite3_reset);
  int status = SQLITE_OK;
  while ((status = sqlite3_step(prepared.get())) == SQLITE_ROW) {
    each(read_row(prepared.get()));
  }
  expect_ok(status);
}

void Sqlite::run_script(const std::string& statements) {
  expect_ok(sqlite3_exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr));
}

void Sqlite::roll_back() noexcept {
  sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace

std::unique_ptr<Database> open_sqlite(const fs::path& file) {
  return std::make_unique<Sqlite>(file);
}

}  // namespace requal::sql
