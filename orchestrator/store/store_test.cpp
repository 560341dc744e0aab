#include "orchestrator/store/store.hpp"

#include <thread>

#include "orchestrator/store/migrations.hpp"
#include "orchestrator/store/testing.hpp"

namespace requal {
namespace {

class Storing : public OnEachDatabase {
 protected:
  Storing() {
    Transaction transaction = store.write();
    transaction.save_host({.name = "Gpu'; DROP TABLE hosts; --", .profile = "lab"});
    transaction.save_host({.name = "h", .profile = "lab"});
    transaction.save_run({.id = "r", .journal = {.hosts = {{.name = "h"}}}});
    transaction.commit();
  }
};
TEST_ON_EACH_DATABASE(Storing);

TEST_P(Storing, NamesAreTextInAnyCase) {
  EXPECT_EQ(store.read().host("gpu'; drop table hosts; --").name, "Gpu'; DROP TABLE hosts; --");
}

TEST_P(Storing, NamesPageByTheirBytesAndAnyBytesAreTaken) {
  Transaction transaction = store.write();
  const std::string odd("cut\0off \xff", 9);
  for (const std::string& name : Strings{"É", "Z", "a-2", "a1", odd}) {
    transaction.save_host({.name = name});
  }
  Strings names;
  for (const Host& host : transaction.hosts_after("H", 10)) {
    names.push_back(host.name);
  }
  EXPECT_THAT(names, ElementsAre("Z", "a-2", "a1", "cut\uFFFDoff \uFFFD", "h", "É"));
  EXPECT_TRUE(transaction.find_host("É") && transaction.find_host(odd));
  EXPECT_FALSE(transaction.find_host("é") || transaction.find_host("cut"));
}

TEST_P(Storing, WritersGoOneAtATimeAndAReaderSeesOneMoment) {
  Transaction reading = store.read();
  EXPECT_EQ(reading.host("h").rack, "");
  std::vector<std::jthread> writers(4);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      Store own(path(), "test");
      for (int round = 0; round < 10; ++round) {
        Transaction transaction = own.write();
        Host host = transaction.host("h");
        host.rack += "x";
        transaction.save_host(host);
        transaction.commit();
      }
    });
  }
  writers.clear();
  EXPECT_EQ(reading.host("h").rack, "");
  reading.commit();
  EXPECT_EQ(store.read().host("h").rack.size(), 40);
}

TEST_P(Storing, WhatIsNotCommittedNeverHappened) {
  store.write().save_host({.name = "other"});
  EXPECT_EQ(store.read().hosts().size(), 2);
}

TEST_P(Storing, AnOlderLeaseIsFencedOff) {
  Transaction transaction = store.write();
  const Lease first = transaction.grant_lease({.host = "h", .run_id = "r"});
  const Lease second = transaction.grant_lease({.host = "h", .run_id = "r"});
  EXPECT_GT(second.fence, first.fence);
  EXPECT_THROW(transaction.update_lease(first), LeaseLost);
  EXPECT_THROW(transaction.end_lease(first), LeaseLost);
  transaction.end_lease(second);
  EXPECT_GT(transaction.grant_lease({.host = "h", .run_id = "r"}).fence, second.fence);
}

TEST_P(Storing, AHostCannotHaveTwoOpenTickets) {
  Transaction transaction = store.write();
  transaction.save_ticket({.host = "h"});
  EXPECT_THROW(transaction.save_ticket({.host = "h"}), std::runtime_error);
}

TEST_P(Storing, TheAuditLogIsOnlyAppendedTo) {
  Transaction transaction = store.write();
  transaction.audit("h", "did", "this");
  transaction.commit();
  const auto database = sql::open_database(path());
  EXPECT_THROW(database->query("DELETE FROM audit"), std::runtime_error);
  EXPECT_THROW(database->query("UPDATE audit SET actor = 'x'"), std::runtime_error);
  EXPECT_EQ(store.read().audit_log("H", 10).at(0).actor, "test");
}

TEST(Migration, AVersionThatWasNeverReleasedIsRefusedAndLeftAsItIs) {
  const Scratch state;
  sql::open_database(state.path())->change_schema("CREATE TABLE hosts (name TEXT)", 3);
  EXPECT_THAT(refusal([&] { Store(state.path(), "test").read(); }),
              HasSubstr("requal.db has version 3, which no release wrote"));
  EXPECT_EQ(sql::open_database(state.path())->version(), 3);
}

TEST_P(Storing, MigrationsApplyAllOrNoneAndANewerDatabaseIsRefused) {
  const auto database = sql::open_database(path());
  Strings scripts = sql::migrations();
  scripts.emplace_back("ALTER TABLE hosts ADD COLUMN later TEXT NOT NULL DEFAULT 'x'");
  scripts.emplace_back("NOT SQL");
  EXPECT_THROW(sql::migrate(*database, scripts), std::runtime_error);
  EXPECT_EQ(Store(path(), "test").read().hosts().size(), 2);
  scripts.pop_back();
  sql::migrate(*database, scripts);
  EXPECT_EQ(database->query("SELECT later FROM hosts").size(), 2);
  EXPECT_THAT(refusal([&] { Store(path(), "test").read(); }), HasSubstr("upgrade"));
}

class OnPostgres : public testing::Test, public Scratch {
 protected:
  OnPostgres() { sql::write_location(path(), location); }

  // Of the connection.
  static int pid_of(sql::Database& database) {
    return static_cast<int>(database.query("SELECT pg_backend_pid()").at(0).number(0));
  }

  TestPostgres postgres;
  sql::PostgresLocation location{.url = postgres.url(), .stall_limit_s = 1};
};

TEST_F(OnPostgres, AStalledWriterIsCutOffAndNothingOfItsTransactionIsStored) {
  Store stalled(path(), "test");
  Store other(path(), "test");
  {
    Transaction lost = stalled.write();
    lost.save_host({.name = "before"});
    other.write().commit();
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_THROW(lost.save_host({.name = "after"}), std::runtime_error);
    }
    EXPECT_THROW(lost.commit(), std::runtime_error);
  }
  EXPECT_THAT(stalled.read().hosts(), IsEmpty());
}

TEST_F(OnPostgres, ACommitAfterAFailedStatementFails) {
  Store store(path(), "test");
  Transaction transaction = store.write();
  EXPECT_THROW(transaction.place_hold("unknown", {}), std::runtime_error);
  EXPECT_THROW(transaction.commit(), std::runtime_error);
  EXPECT_THROW(sql::open_postgres(location)->query("TRUNCATE audit"), std::runtime_error);
}

TEST_F(OnPostgres, AStoreOutlivesARestartAndNoErrorHoldsThePassword) {
  Store store(path(), "test");
  postgres.stop();
  EXPECT_THAT(refusal<std::runtime_error>([&] { store.read(); }),
              AllOf(HasSubstr("postgresql://requal@"), Not(HasSubstr("hunter2"))));
  postgres.start();
  EXPECT_THAT(store.read().hosts(), IsEmpty());
  postgres.stop();
  postgres.start();
  store.write().commit();
  for (const char* url : {"postgresql://u:hunter2%zz@/d", "postgresql://u:a@hunter2@localhost/d",
                          "postgresql://localhost:hunter2/x@localhost/d", "hunter2"}) {
    EXPECT_THAT(refusal([&] { sql::open_postgres({.url = url}); }),
                AllOf(HasSubstr("no PostgreSQL URL"), Not(HasSubstr("hunter2"))));
  }
  EXPECT_EQ(fs::status(*this / sql::kLocationFile).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(OnPostgres, ASilentServerIsGivenUp) {
  location.statement_limit_s = 1;
  const auto database = sql::open_postgres(location);
  const int silent = pid_of(*database);
  kill(silent, SIGSTOP);
  EXPECT_THAT(refusal<std::runtime_error>([&] { pid_of(*database); }), HasSubstr("in time"));
  kill(silent, SIGCONT);
  EXPECT_NE(pid_of(*database), silent);
}

}  // namespace
}  // namespace requal
