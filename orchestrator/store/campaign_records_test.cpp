#include "orchestrator/store/campaign_records.hpp"

#include "orchestrator/store/migrations.hpp"
#include "orchestrator/store/testing.hpp"

namespace requal {
namespace {

using testing::Pair;
using enum MemberState;

template <class Records, class Name>
Strings names(const Records& records, Name name) {
  Strings all;
  std::ranges::transform(records, std::back_inserter(all), name);
  return all;
}

class CampaignRecords : public OnEachDatabase {
 protected:
  CampaignRecords() {
    for (const std::string name : {"a1", "a2", "b1", "b2"}) {
      txn.save_host({.name = name, .rack = name.substr(0, 1), .state = HostState::available});
    }
    campaign.id = book.save(campaign);
  }

  void add_run(const std::string& host, const std::string& plan, Verdict verdict, int64_t at_ms) {
    txn.save_run(
        {host + std::to_string(at_ms), plan, {.hosts = {{host}}}, "{}", verdict, at_ms, at_ms});
  }

  Transaction txn = store.write();
  CampaignBook book{txn};
  Campaign campaign{.series = "s"};
};

TEST_P(CampaignRecords, AreListedBySeriesAndForgottenInTime) {
  book.save(Member{campaign.id, "a1"});
  book.touch(campaign, "a1");
  campaign.state = CampaignState::finished;
  campaign.ended_ms = 10;
  book.save(campaign);
  EXPECT_FALSE(book.forget_some(100, 0)) << "the next of its series is compared with it";
  const int64_t second =
      book.save(Campaign{.series = "s", .state = CampaignState::finished, .ended_ms = 50});
  book.save(Campaign{.series = "s", .state = CampaignState::voided, .ended_ms = 500});
  const int64_t open = book.save(Campaign{.series = "other"});
  EXPECT_EQ(must(book.last_of("s")).id, second);
  EXPECT_EQ(book.open().at(0).id, open);
  EXPECT_EQ(book.list(second, 5).size(), 1);
  while (book.forget_some(100, 0)) {
  }
  EXPECT_FALSE(must(book.find(campaign.id)).has_members);
  EXPECT_FALSE(book.member(campaign.id, "a1").has_value());
  while (book.forget_some(100, 20)) {
  }
  EXPECT_EQ(book.list(0, 5).size(), 3);
}

TEST_P(CampaignRecords, ShowHostsWithTheirPastAndWhatHasThem) {
  add_run("a2", "full", Verdict::pass, 10);
  add_run("a2", "full (in part)", Verdict::pass, 20);
  add_run("a2", "full", Verdict::inconclusive, 30);
  txn.save_ticket({.host = "a2", .opened_ms = 5});
  const CandidateRow found =
      book.candidates("default", "A", "a1", 9, {0, 1, 1, " (in part)"}).at(0);
  EXPECT_EQ(std::tie(found.judged_ms, found.inconclusive_runs, found.tickets),
            std::tuple(10, 1, 1));
  EXPECT_EQ(book.candidates({"A2", "none"}, {}).at(0).judged_ms, 20);

  const HostSlot b1 = book.slots({"b1"}, 0).at(0);
  EXPECT_THAT(names(book.idle_slots_like(b1, HostState::available, 3, 0), &HostSlot::name),
              ElementsAre("b1", "b2", "a1"));
  txn.place_hold("a1", {"ann", "open"});
  txn.grant_lease({"a2", "a210"});
  book.recall("b1", "t", INT64_MAX - 1);
  EXPECT_EQ(book.idle_count("default", 9, 0), 1);
  EXPECT_EQ(book.idle_count("default", 9, INT64_MAX), 2);
  EXPECT_THAT(names(book.leased_slots(0), &HostSlot::name), ElementsAre("a2"));
  EXPECT_TRUE(book.slots({"a1"}, 0).at(0).is_held);
  EXPECT_EQ(book.recalled_for("b1", 0), "t");
  book.end_recalls("t");
  EXPECT_FALSE(book.slots({"b1"}, 0).at(0).is_recalled);
}

TEST_P(CampaignRecords, KeepMembersInLineAndCountThem) {
  const int64_t id = campaign.id;
  book.save(Member{id, "a1", "p", waiting, 3});
  book.save(Member{id, "a2", "p", waiting, 1, 50, std::nullopt, "no boot"});
  book.save(Member{id, "b1", "p", waiting, 2});
  book.save(Member{id, "b2", "p", running, 0, 0, passed});
  EXPECT_THAT(names(book.in_line(id, waiting, "p", {}, 0, 9), &Member::host),
              ElementsAre("b1", "a1"));
  EXPECT_THAT(names(book.in_line(id, waiting, "p", {"b", "c"}, 50, 9), &Member::host),
              ElementsAre("a2", "a1"));
  Member last = book.running().at(0);
  last.state = failed;
  book.save(last);
  book.give_up_waiting(id, "late");
  EXPECT_FALSE(book.has_any(id, waiting));
  EXPECT_THAT(book.counts(id),
              ElementsAre(Pair("failed", 1), Pair("inconclusive", 1), Pair("not_reached", 2)));
  EXPECT_THAT(book.reasons(id, 5), ElementsAre(Pair("late", 2)));
  EXPECT_THAT(names(book.members(id, not_reached, "a1", 9), &Member::reason), ElementsAre("late"));
  EXPECT_THAT(names(book.changed(id, 9).first, &Member::host), ElementsAre("b2"));
  EXPECT_EQ(book.changed(id, 0).second, 1);
}

TEST_P(CampaignRecords, KnowHowAHostStoodUntilAnotherChangesIt) {
  const auto change = [&](const std::string& actor, HostState state) {
    txn.act_as(actor);
    txn.save_host({.name = "a1", .state = state});
  };
  for (const char* host : {"a1", "a2", "b1"}) {
    book.touch(campaign, host);
  }
  change(campaign.actor(), HostState::quarantined);
  book.touch(campaign, "a1");
  const int64_t ticket = txn.save_ticket({.host = "a2"});
  txn.save_ticket({.host = "b2"});
  EXPECT_THAT(names(book.altered(campaign.id, "", 9), &Touch::host), ElementsAre("a1", "a2"));
  EXPECT_THAT(book.open_tickets_of_touched(campaign.id), ElementsAre(ticket));
  const Touch touch = book.altered(campaign.id, "", 1).at(0);
  EXPECT_EQ(touch.state, HostState::available);
  const auto was_changed = [&](const std::string& host) {
    return must(book.touch_of(campaign.id, host)).was_changed_by_another;
  };
  book.note_work_on("a1");
  change("ann", HostState::quarantined);  // as it is
  EXPECT_FALSE(was_changed("a1"));
  change("ann", HostState::unverified);
  EXPECT_TRUE(was_changed("a1"));
  book.touch(campaign, "a1");
  EXPECT_THAT(names(book.altered(campaign.id, "", 9), &Touch::host), ElementsAre("a2"));
  book.note_parts_changed("a1");
  EXPECT_TRUE(was_changed("a1"));
  change(campaign.actor(), HostState::available);
  EXPECT_FALSE(was_changed("a1")) << "or voiding would keep a pass on parts that have gone";
  txn.act_as("ann");
  book.note_work_on("a1");
  EXPECT_TRUE(was_changed("a1"));
}

TEST_P(CampaignRecords, KeepSchedulesAndPins) {
  for (const int64_t next_ms : {10, 20}) {
    book.save(CampaignSchedule{.name = "n", .next_ms = next_ms});
    book.save(ImagePin{.pool = "p", .pinned_ms = next_ms});
  }
  EXPECT_THAT(book.schedules_due(19), IsEmpty());
  EXPECT_EQ(book.schedules().size(), 1);
  EXPECT_TRUE(book.remove_schedule("n"));
  EXPECT_FALSE(book.remove_schedule("n"));
  EXPECT_EQ(must(book.pin("p")).pinned_ms, 20);
  book.remove_pin("p");
  EXPECT_THAT(book.pins(), IsEmpty());
}

TEST_ON_EACH_DATABASE(CampaignRecords);

TEST(CampaignMigration, ReadsWhoChangedAHostFromTheAuditLogOnce) {
  const Scratch state;
  const auto database = sql::open_database(state.path());
  Strings released = sql::migrations();
  released.resize(sql::kOldestVersion);
  sql::migrate(*database, released);
  database->run_script(R"(
INSERT INTO hosts (name, profile, uri, pool, rack, state, emulation, last_seen, owed)
  SELECT column1, '', '', '', '', column2, '', '[]', '[]' FROM (VALUES ('before', 'unverified'),
  ('own', 'unverified'), ('held', 'unverified'), ('waived', 'unverified'),
  ('swapped', 'quarantined'), ('passed', 'available'));
INSERT INTO campaign_touches SELECT 7, name, 'available', '[]', 0, 1 FROM hosts;
INSERT INTO audit (at_ms, detail, actor, host, action) VALUES
  (0, '', 'ann', 'before', 'host available'), (0, '', 'campaign 7', 'own', 'run started'),
  (0, '', 'ann', 'held', 'hold placed'), (0, '', 'ann', 'waived', 'check waived'),
  (0, '', 'ann', 'swapped', 'part swapped'), (0, '', 'ann', 'passed', 'part swapped'))");
  Store store(state.path(), "test");
  Transaction transaction = store.read();
  for (const Host& host : transaction.hosts()) {
    EXPECT_EQ(must(CampaignBook(transaction).touch_of(7, host.name)).was_changed_by_another,
              host.name == "waived" || host.name == "swapped")
        << host.name;
  }
}

}  // namespace
}  // namespace requal
