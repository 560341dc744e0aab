// All that concerns the store as a whole: copies, retention, and what servers share.
#include <thread>

#include <fmt/format.h>

#include "orchestrator/store/engine_records.hpp"
#include "orchestrator/store/event.hpp"
#include "orchestrator/store/migrations.hpp"
#include "orchestrator/store/retention.hpp"
#include "orchestrator/store/roster_records.hpp"
#include "orchestrator/store/store_error.hpp"
#include "orchestrator/store/testing.hpp"
#include "orchestrator/store/transfer.hpp"

namespace requal {
namespace {

using testing::Each;
using testing::Ge;
using testing::Pair;
using namespace std::string_literals;

// Gives every table a row, whichever tables there are. Since all keys are alike, the rows refer to
// each other.
void fill_each_table(const fs::path& state_dir) {
  const auto database = sql::open_database(state_dir);
  sql::migrate(*database, sql::migrations());
  database->run_script("PRAGMA foreign_keys = OFF; BEGIN");
  for (const sql::Row& table :
       database->query("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN "
                       "('sqlite_sequence', 'servers')")) {
    const Strings values = all_of(
        database->query("SELECT type FROM pragma_table_info($1)", {table.text(0)}),
        [](const sql::Row& row) { return std::string(row.text(0) == "TEXT" ? "'null'" : "7"); });
    database->run_script(fmt::format("INSERT INTO {} VALUES ({})", table.text(0), join(values)));
  }
  database->commit();
}

TEST(Transfer, EveryTableGoesFromSqliteToPostgresToABackupAndBack) {
  const Scratch state;
  const Scratch other;
  const TestPostgres postgres;
  fill_each_table(state.path());
  sql::open_database(state.path())->run_script("UPDATE sqlite_sequence SET seq = 40");
  RowCounts counts = count_rows(state.path());
  EXPECT_THAT(counts, AllOf(testing::SizeIs(Ge(30)), Each(Pair(testing::_, 1))));

  EXPECT_EQ(copy_to_postgres(state.path(), {.url = postgres.url()}, "ann"), counts);
  ++counts["audit"];
  EXPECT_EQ(back_up(state.path(), other / "backup"), counts);
  EXPECT_EQ(restore(other.path(), {other / "backup", "bob"}).rows, counts);
  ++counts["audit"];
  EXPECT_EQ(count_rows(other.path()), counts);
  Store restored(other.path(), "test");
  const std::vector<AuditEntry> log = restored.read().audit_log("", 2);
  EXPECT_EQ(std::tuple(log.at(0).id, log.at(0).action), std::tuple(41, "store copied"));
  EXPECT_EQ(std::tuple(log.at(1).id, log.at(1).actor), std::tuple(42, "bob"));

  EXPECT_THAT(refusal([&] { copy_to_postgres(other.path(), {.url = postgres.url()}, ""); }),
              HasSubstr("is not empty"));
  EXPECT_FALSE(sql::read_location(other.path()));
}

TEST(Transfer, WhatIsNoBackupIsRefusedAndADamagedStoreIsSetAside) {
  const Scratch state;
  fill_each_table(state.path());
  const RowCounts counts = back_up(state.path(), state / "backup");
  const std::string whole = slurp(state / "backup");
  EXPECT_THAT(refusal([&] { back_up(state.path(), state / "backup"); }), HasSubstr("exists"));
  for (const std::string& bytes : {""s, "name,profile\n"s, whole.substr(0, whole.size() / 2)}) {
    const Restoring request{.file = state.write("bad", bytes), .replaces = true};
    EXPECT_THAT(refusal([&] { restore(state.path(), request); }),
                HasSubstr("bad cannot be restored"));
  }
  EXPECT_EQ(count_rows(state.path()), counts);
  state.write(sql::kSqliteFile, "damaged");
  const Restored restored = restore(state.path(), {.file = state / "backup", .replaces = true});
  EXPECT_EQ(slurp(restored.replaced), "damaged");
  EXPECT_EQ(count_rows(state.path()).at("hosts"), 1);
}

TEST(LostStore, IsNotTakenForANewOneAndKeepsItsLog) {
  const Scratch state;
  Store(state.path(), "test").read();
  back_up(state.path(), state / "backup");
  const auto trouble = [&] {
    return refusal<StoreError>([&] { Store(state.path(), "test").read(); });
  };
  for (const char* left : {"", "S"}) {
    state.write(sql::kSqliteFile, left);
    state.write("requal.db-wal", "the last commits");
    EXPECT_THAT(trouble(),
                AllOf(HasSubstr("requal.db is empty or cut off"), HasSubstr("store restore")));
    EXPECT_THROW(back_up(state.path(), state / "empty backup"), StoreError);
    EXPECT_EQ(slurp(state / "requal.db-wal"), "the last commits");
  }
  fs::remove(state / sql::kSqliteFile);
  EXPECT_THAT(trouble(), HasSubstr("requal.db is gone"));
  state.write(sql::kSqliteFile, "");
  const Restored restored = restore(state.path(), {.file = state / "backup", .replaces = true});
  EXPECT_FALSE(restored.could_read_replaced);
  EXPECT_EQ(slurp(restored.replaced.string() + "-wal"), "the last commits");
  EXPECT_EQ(trouble(), "(accepted)");
}

TEST(StoreTrouble, ALockOrAFullDiskNamesTheFileAndWhatToDo) {
  const Scratch state;
  const auto database = sql::open_database(state.path());
  const auto other = sql::open_database(state.path());
  database->run_script("PRAGMA busy_timeout = 0; PRAGMA max_page_count = 1");
  other->begin(true);
  EXPECT_THAT(refusal<StoreError>([&] { database->begin(true); }),
              AllOf(HasSubstr("requal.db: database is locked"), HasSubstr("fuser")));
  other->roll_back();
  EXPECT_THAT(
      refusal<StoreError>([&] { database->run_script("CREATE TABLE t (a)"); }),
      AllOf(HasSubstr("requal.db: database or disk is full"), HasSubstr("free some space")));
}

class WholeStore : public OnEachDatabase {
 protected:
  void add_run(Transaction& transaction, const std::string& id, const std::string& host,
               int64_t age_days) {
    const int64_t at_ms = now_ms - (age_days * kDayMs);
    transaction.save_run(
        {.id = id, .journal = {.hosts = {{.name = host}}}, .started_ms = at_ms, .ended_ms = at_ms});
    write("runs/" + id + "/ocp.jsonl", "");
  }

  const int64_t now_ms = unix_now_ms();
};
TEST_ON_EACH_DATABASE(WholeStore);

TEST_P(WholeStore, ABackupIsOfOneMomentAndARestoreKeepsWhatItReplaces) {
  const auto add_host = [](Store& own, int number) {
    Transaction transaction = own.write();
    transaction.save_host({.name = std::to_string(number)});
    transaction.audit(std::to_string(number), "added", "");
    transaction.commit();
  };
  const Scratch state;
  sql::write_location(state.path(), sql::read_location(path()));
  std::optional<Store> own(std::in_place, state.path(), "test");
  add_host(*own, 0);
  std::jthread writer([&opened = *own, add_host](const std::stop_token& stop) {
    for (int number = 1; !stop.stop_requested(); ++number) {
      add_host(opened, number);
    }
  });
  const RowCounts saved = back_up(state.path(), *this / "backup");
  writer = {};
  own.reset();
  EXPECT_EQ(saved.at("hosts"), saved.at("audit"));

  const RowCounts before = count_rows(state.path());
  Restoring request{*this / "backup"};
  EXPECT_THAT(refusal([&] { restore(state.path(), request); }), HasSubstr("--replace"));
  request.replaces = request.dry_run = true;
  restore(state.path(), request);
  EXPECT_EQ(count_rows(state.path()), before);
  request.dry_run = false;
  const fs::path replaced = restore(state.path(), request).replaced;
  EXPECT_EQ(count_rows(state.path()).at("hosts"), saved.at("hosts"));
  EXPECT_EQ(restore(state.path(), {.file = replaced, .replaces = true, .dry_run = true}).rows,
            before);
  EXPECT_THROW(sql::open_database(state.path())->query("DELETE FROM audit"), std::runtime_error);
}

TEST_P(WholeStore, ARestoreFreesNoHostAndAStopLeavesTheStoreAsItWas) {
  using enum HostState;
  const Scratch state;
  sql::write_location(state.path(), sql::read_location(path()));
  const auto change = [&](const std::vector<Host>& hosts, const std::string& held) {
    Store own(state.path(), "test");
    Transaction transaction = own.write();
    std::ranges::for_each(hosts, [&](const Host& host) { transaction.save_host(host); });
    transaction.place_hold(held, {"ann", "chassis open", 1});
    transaction.commit();
  };
  std::vector<Host> hosts{{.name = "same", .state = allocated, .tenant = "c/old"}};
  for (const char* name :
       {"failed", "free", "given", "held", "held-before", "left", "old", "removed", "retired"}) {
    hosts.push_back({.name = name, .state = available});
  }
  change(hosts, "held-before");
  back_up(state.path(), state / "backup");
  change({{.name = "failed", .state = quarantined},
          {.name = "given", .state = allocated, .tenant = "c/n"},
          {.name = "left", .state = unverified, .last_tenant = "c/m"},
          {.name = "retired", .state = retired},
          {.name = "new", .state = quarantined}},
         "held");
  {
    Store own(state.path(), "test");
    Transaction transaction = own.write();
    transaction.remove_host("removed");
    transaction.save_host(
        {.name = "old", .state = quarantined, .folder = folder_of({.name = "old"})});
    transaction.rename_host("old", "renamed");
    transaction.commit();
  }

  const RowCounts before = count_rows(state.path());
  std::stop_source source;
  source.request_stop();
  Restoring request{.file = state / "backup", .replaces = true, .stop = source.get_token()};
  EXPECT_THAT(refusal<std::runtime_error>([&] { restore(state.path(), request); }),
              HasSubstr("interrupted"));
  EXPECT_EQ(count_rows(state.path()), before);

  request.stop = {};
  const Restored restored = restore(state.path(), request);
  EXPECT_THAT(restored.carried.missing, ElementsAre("new"));
  EXPECT_EQ(restored.carried.holds.size(), 7);
  Store own(state.path(), "test");
  Strings holds;
  for (Transaction transaction = own.read(); const Host& host : transaction.hosts()) {
    for (const Hold& hold : transaction.holds(host.name)) {
      holds.push_back(host.name + ", " + hold.owner + ": " +
                      replace_all(hold.reason, " before the store was restored", ""));
    }
  }
  EXPECT_THAT(
      holds,
      ElementsAre("failed, restore: it was quarantined", "given, restore: it was allocated to c/n",
                  "held, ann: chassis open", "held-before, ann: chassis open",
                  "left, restore: it was unverified, last used by c/m,",
                  "old, restore: it was quarantined", "removed, restore: it was removed",
                  "retired, restore: it was retired"));
}

TEST_P(WholeStore, RetentionDropsTheOldAndKeepsTheAuditLogAndWhatIsStillNeeded) {
  const int64_t old_ms = now_ms - (50 * kDayMs);
  Transaction transaction = store.write();
  transaction.save_host({.name = "h"});
  transaction.save_host({.name = "idle"});
  add_run(transaction, "old", "h", 50);
  add_run(transaction, "ticketed", "h", 49);
  add_run(transaction, "recent", "h", 2);
  add_run(transaction, "newest", "h", 1);
  add_run(transaction, "its-last", "idle", 50);
  for (const char* host : {"h", "idle"}) {
    transaction.save_ticket({.host = host, .state = TicketState::closed, .closed_ms = old_ms});
  }
  transaction.save_ticket({.host = "h", .faults = {{.run_id = "ticketed"}}});
  for (const int id : {1, 2}) {
    EngineBook(transaction)
        .save({.id = id,
               .is_open = id == 1,
               .record = dump_json(
                   json::object{{"id", id}, {"opened_ms", old_ms}, {"ended_ms", old_ms}})});
  }
  for (int number = 0; number < 504; ++number) {
    transaction.add_event({.at_ms = number < 501 ? old_ms : now_ms, .type = "repair.done"});
  }
  transaction.commit();
  fs::last_write_time(write("runs/stray/ocp.jsonl", ""),
                      fs::file_time_type::clock::now() - std::chrono::days(50));
  write("runs/fresh-stray/ocp.jsonl", "");

  const RowCounts before = count_rows(path());
  Pruning pruning{path(), "test", 30 * kDayMs, 30 * kDayMs, 30 * kDayMs, 2, true};
  const std::string expected = encode(Pruned{1, 1, 1, 1, 502});
  EXPECT_EQ(encode(prune(pruning)), expected);
  EXPECT_EQ(count_rows(path()), before);
  pruning.dry_run = false;
  EXPECT_EQ(encode(prune(pruning)), expected);
  EXPECT_EQ(prune_stray_folders(pruning), 1);
  EXPECT_EQ(encode(prune(pruning)), encode(Pruned()));

  Strings folders;
  for (const fs::path& folder : list_folder(*this / "runs")) {
    folders.push_back(folder.filename());
  }
  EXPECT_THAT(folders, ElementsAre("fresh-stray", "its-last", "newest", "recent", "ticketed"));
  Transaction pruned = store.read();
  EXPECT_TRUE(EngineBook(pruned).repair(1));
  EXPECT_THAT(count_rows(path()),
              testing::IsSupersetOf(RowCounts{
                  {"runs", 4}, {"tickets", 2}, {"repairs", 1}, {"events", 2}, {"audit", 505}}));
}

TEST_P(WholeStore, AWorkLeaseIsFencedOffByALaterOneAndByItsServersEnd) {
  Transaction transaction = store.write();
  RosterBook book(transaction);
  book.grant("site", "one");
  const int64_t first = book.leases().at(0).fence;
  book.expect_lease("site", first);
  book.grant("site", "one");
  const int64_t second = book.leases().at(0).fence;
  EXPECT_GT(second, first);
  EXPECT_THROW(book.expect_lease("site", first), LeaseLost);
  book.remove_server("one");
  EXPECT_THROW(book.expect_lease("site", second), LeaseLost);
}

}  // namespace
}  // namespace requal
