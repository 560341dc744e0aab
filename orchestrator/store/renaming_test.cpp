#include <fmt/format.h>

#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/store/event.hpp"
#include "orchestrator/store/figure_records.hpp"
#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/store/migrations.hpp"
#include "orchestrator/store/part_records.hpp"
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/store/testing.hpp"
#include "orchestrator/store/window_records.hpp"

namespace requal {
namespace {

class Renaming : public OnEachDatabase {};
TEST_ON_EACH_DATABASE(Renaming);

// JSON and SQL must both escape it.
const std::string kOddName = R"(o"l'd, [%]\)";

void give_records(Transaction& transaction, const std::string& host, const std::string& key) {
  transaction.save_host({.name = host, .rack = "r1"});
  transaction.place_hold(host, {"ann", "open"});
  transaction.save_run({.id = key, .journal = {.hosts = {{host}}}});
  transaction.save_ticket({.host = host});
  transaction.add_token(key, {.name = key, .role = "agent", .host = host});
  transaction.add_event({.type = "host.added", .host = host, .text = key});
  PartBook parts(transaction);
  parts.save({.serial = key, .state = PartState::installed, .host = host});
  parts.add_event(key, {.what = "installed", .host = host});
  FigureRecords figures(transaction);
  figures.add_run({.run_id = key, .host = host, .profile = key});
  figures.save_history({.name = host + " cpu", .host = host});
  CampaignBook(transaction).save(Member{.campaign = 1, .host = host});
  WindowBook(transaction).add({.hosts = "any"}, {host});
  QueueBook(transaction).save({.host = host});
}

void expect_records(Transaction& transaction, const std::string& host, const std::string& key) {
  EXPECT_EQ(transaction.host(host).rack, "r1");
  EXPECT_EQ(transaction.holds(host).size(), 1);
  EXPECT_EQ(transaction.runs(host, 9).at(0).journal.hosts.at(0).name, host);
  EXPECT_TRUE(transaction.newest_ticket(host));
  EXPECT_EQ(FleetBook(transaction).tokens_of(host).at(0).name, key);
  EXPECT_EQ(transaction.events({.host = host}).at(0).text, key);
  EXPECT_EQ(transaction.audit_log(host, 9).at(0).detail, key);
  EXPECT_EQ(PartBook(transaction).list({.host = host}).at(0).host, host);
  EXPECT_EQ(PartBook(transaction).history(key).at(0).host, host);
  FigureRecords figures(transaction);
  EXPECT_EQ(figures.runs_of(key).at(0).host, host);
  const FigureHistory history = figures.history(host + " cpu").value_or(FigureHistory());
  EXPECT_EQ(history.name + " of " + history.host, fmt::format("{0} cpu of {0}", host));
  EXPECT_EQ(CampaignBook(transaction).member(1, host).value_or(Member()).host, host);
  EXPECT_EQ(WindowBook(transaction).list({.host = host}).size(), 1);
  EXPECT_EQ(QueueBook(transaction).open_for(host).at(0).host, host);
}

TEST_P(Renaming, EveryRecordFollowsAndNoOtherHostsDoes) {
  Transaction transaction = store.write();
  give_records(transaction, kOddName, "k1");
  give_records(transaction, kOddName + " 2", "k2");
  transaction.rename_host(kOddName, "new");
  transaction.audit("new", "host renamed", "");
  transaction.rename_host("new", "NEW");
  EXPECT_FALSE(transaction.find_host(kOddName));
  expect_records(transaction, "NEW", "k1");
  expect_records(transaction, kOddName + " 2", "k2");
}

TEST_P(Renaming, AHostThatTakesAnOldNameGetsNoneOfItsPast) {
  Transaction transaction = store.write();
  transaction.save_host({.name = "a"});
  transaction.audit("a", "host added", "first");
  transaction.rename_host("a", "b");
  transaction.save_host({.name = "a"});
  transaction.audit("a", "host added", "second");
  for (const auto& [host, detail] : {std::pair{"b", "first"}, {"a", "second"}}) {
    EXPECT_THAT(FleetBook(transaction).milestones(host, 0, 9),
                ElementsAre(testing::Field(&AuditEntry::detail, detail)));
  }
}

void expect_old_entries_converted(const fs::path& state_dir) {
  const auto database = sql::open_database(state_dir);
  Strings released = sql::migrations();
  released.resize(sql::kOldestVersion);
  sql::migrate(*database, released);
  database->run_script(
      "INSERT INTO hosts (name, profile, uri, pool, rack, state, emulation, last_seen, owed) "
      "VALUES "
      "('h', '', '', '', '', 'available', '', '[]', '[]');"
      "INSERT INTO runs (id, host, plan, journal, run_order, verdict, started_ms, ended_ms) VALUES "
      "('r-1', 'h', '', '{}', '', '', 0, 0);"
      "INSERT INTO tickets (host, state, title, reproduce, faults, opened_ms, closed_ms, note, "
      "repair_proven) VALUES ('h', 'open', '', '', '[]', 0, 0, '', 0);"
      "INSERT INTO audit (at_ms, actor, host, action, detail) VALUES (0, '', 'h', 'run started', "
      "'run r-1: plan'), (0, '', 'h', 'abort requested', 'run r-1'), (0, '', 'h', 'ticket opened', "
      "'ticket 1: x'), (0, '', 'h', 'ticket withheld', 'ticket 1, opened: x'), (0, '', 'h', "
      "'hold placed', 'run away: ticket 1: x')");
  Strings subjects;
  for (const AuditEntry& entry : Store(state_dir, "test").read().audit_log("h", 9)) {
    subjects.push_back(fmt::format("{}/{}", entry.run, entry.ticket));
  }
  EXPECT_THAT(subjects, ElementsAre("r-1/0", "r-1/0", "/1", "/1", "/0"));
  EXPECT_THROW(database->run_script("UPDATE audit SET run = ''"), std::runtime_error);
}

TEST(Migration, GivesOldAuditEntriesTheirRunAndTicketOnEachDatabase) {
  const Scratch sqlite;
  expect_old_entries_converted(sqlite.path());
  const Scratch shared;
  const TestPostgres postgres;
  sql::write_location(shared.path(), sql::PostgresLocation{.url = postgres.url()});
  expect_old_entries_converted(shared.path());
}

}  // namespace
}  // namespace requal
