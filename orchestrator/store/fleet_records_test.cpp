#include "orchestrator/store/fleet_records.hpp"

#include "orchestrator/store/event.hpp"
#include "orchestrator/store/testing.hpp"

namespace requal {
namespace {

using testing::IsEmpty;

class FleetRecords : public OnEachDatabase {
 protected:
  FleetRecords() {
    transaction.save_host({.name = "a_1", .pool = "west", .rack = "R1"});
    transaction.save_host(
        {.name = "ab1", .pool = "east", .rack = "r2", .state = HostState::quarantined});
    transaction.save_host({.name = "C", .pool = "east", .rack = "r1", .tenant = "Acme 100%"});
    transaction.save_host({.name = "d", .pool = "east"});
  }
  Strings names(const FleetFilter& filter) {
    Strings found;
    std::ranges::transform(book.hosts(filter), std::back_inserter(found), &HostRow::name);
    return found;
  }
  void add_run(const std::string& id, int64_t started_ms) {
    transaction.save_run(
        {.id = id, .journal = {.hosts = {{.name = "d"}}}, .started_ms = started_ms});
  }

  Transaction transaction = store.write();
  FleetBook book{transaction};
};
TEST_ON_EACH_DATABASE(FleetRecords);

TEST_P(FleetRecords, HostsAreCountedPagedFilteredAndSearched) {
  transaction.place_hold("C", {"ann", "open"});
  transaction.place_hold("C", {"bob", "open"});
  transaction.save_ticket({.host = "d", .state = TicketState::closed});
  transaction.save_ticket({.host = "ab1"});
  EXPECT_EQ(encode(book.counts()), R"([{"pool":"east","state":"quarantined","hosts":1},)"
                                   R"({"pool":"east","state":"unverified","hosts":2},)"
                                   R"({"pool":"west","state":"unverified","hosts":1}])");
  EXPECT_EQ(std::tuple(book.count(HostState::unverified), book.count_held()), std::tuple(3, 1));
  EXPECT_THAT(names({.limit = 2}), ElementsAre("d", "C"));
  EXPECT_THAT(names({.after = {"east", "", "d"}}), ElementsAre("C", "ab1", "a_1"));
  EXPECT_THAT(names({.pool = "EAST", .state = HostState::unverified}), ElementsAre("d", "C"));
  EXPECT_THAT(names({.rack = "r1"}), ElementsAre("C", "a_1"));
  EXPECT_THAT(names({.only_held = true}), ElementsAre("C"));
  EXPECT_THAT(names({.text = "A_"}), ElementsAre("a_1"));
  EXPECT_THAT(names({.text = "%"}), ElementsAre("C"));
  EXPECT_THAT(names({.text = "!'"}), IsEmpty());
  EXPECT_THAT(names({.pool = "east", .text = "R2", .also_named = {"a_1", "d"}}),
              ElementsAre("d", "ab1"));
  const std::vector<HostRow> rows = book.hosts({});
  EXPECT_EQ(std::tuple(rows[0].ticket, rows[1].is_held, rows[2].ticket, rows[2].is_held),
            std::tuple(std::optional<int64_t>(), true, std::optional<int64_t>(2), false));
  ASSERT_EQ(book.open_tickets().size(), 1);
  EXPECT_EQ(book.open_tickets()[0].host, "ab1");
}

TEST_P(FleetRecords, AHostsPastAndWiringAreKept) {
  add_run("x", 5);
  add_run("y", 5);
  add_run("z", 4);
  EXPECT_EQ(book.runs("d", 0, "", 1).at(0).id, "y");
  const std::vector<RunSummary> rest = book.runs("d", 5, "y", 9);
  EXPECT_EQ(std::tuple(rest.size(), rest.at(0).id, rest.at(1).id), std::tuple(2, "x", "z"));

  transaction.grant_lease({.host = "d", .run_id = "x"});
  transaction.place_hold("d", {"ann", "open"});
  EXPECT_THAT(book.holds_of_runs(), IsEmpty());
  transaction.place_hold("d", {"run x", "its VM stays"});
  EXPECT_EQ(book.holds_of_runs().at(0).reason, "its VM stays");

  for (const char* action : {"host added", "run started", "run booting", "host available"}) {
    transaction.audit("d", action, "");
  }
  transaction.add_event({.type = "alert.raised", .host = "d"});
  transaction.add_event({.type = "repair.reminder", .host = "d", .text = R"("type":"alert.x")"});
  EXPECT_EQ(book.milestones("d", 0, 9).size(), 3);
  EXPECT_EQ(book.milestones("d", 4, 1).at(0).action, "run started");
  EXPECT_EQ(book.alert_events("d", 0, 1).at(0).id, 1);
  EXPECT_THAT(book.alert_events("d", 1, 9), IsEmpty());
  EXPECT_EQ(must(book.cause_of_state("d", HostState::unverified)).id, 1);
  EXPECT_EQ(must(book.cause_of_state("d", HostState::validating)).id, 2);
  EXPECT_FALSE(book.cause_of_state("d", HostState::retired));

  book.add_wiring("d", {{"gone", {0, {"p"}}}, {"moved", {0, {"p"}}}});
  book.add_wiring("d", {{"moved", {1, {"q"}}}});
  EXPECT_EQ(encode(book.wiring("d")),
            R"({"gone":{"numa_node":0,"bridges":["p"]},"moved":{"numa_node":1,"bridges":["q"]}})");
  EXPECT_THAT(book.wiring("C"), IsEmpty());
}

}  // namespace
}  // namespace requal
