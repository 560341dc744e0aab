#include "orchestrator/store/window_records.hpp"

#include "orchestrator/store/testing.hpp"

namespace requal {
namespace {

class WindowRecords : public OnEachDatabase {
 protected:
  WindowRecords() {
    transaction.save_host({.name = "a1", .pool = "a", .rack = "R1"});
    transaction.save_host({.name = "a2", .pool = "a", .rack = "r2"});
    transaction.save_host({.name = "B1",
                           .profile = "lab",
                           .pool = "b",
                           .rack = "r1",
                           .last_seen = {{.kind = PartKind::gpu, .slot = "3", .model = "H100"}}});
  }
  Window add(Window window, const Strings& listed = {}) {
    window.id = book.add(window, listed);
    return window;
  }
  int64_t ticket(const std::string& host, int64_t opened_ms, int64_t closed_ms) {
    return transaction.save_ticket(
        {.host = host,
         .state = closed_ms == 0 ? TicketState::open : TicketState::closed,
         .opened_ms = opened_ms,
         .closed_ms = closed_ms});
  }

  Transaction transaction = store.write();
  WindowBook book{transaction};
};

TEST_P(WindowRecords, AWindowIsForTheHostsThatMeetItsPoolItsRackAndItsList) {
  const Window rack = add({.rack = "r1", .starts_ms = 30, .due_ms = 30});
  const Window list = add({.pool = "a", .hosts = "a2", .starts_ms = 20, .due_ms = 20}, {"a2"});
  const Window pool = add({.pool = "a", .starts_ms = 25, .due_ms = 25});
  add({.state = WindowState::ended, .pool = "a"});
  EXPECT_THAT(book.scope_after(rack, "", 9), testing::UnorderedElementsAre("a1", "B1"));
  EXPECT_THAT(book.scope_after(pool, "", 1), ElementsAre("a1"));
  EXPECT_THAT(book.scope_after(pool, "a1", 9), ElementsAre("a2"));
  EXPECT_THAT(book.scope_after(list, "", 9), ElementsAre("a2"));
  EXPECT_EQ(book.count_within(rack), 2);
  EXPECT_EQ(book.name_within(rack, "b1"), "B1");
  EXPECT_EQ(book.name_within(pool, "b1"), std::nullopt);
  EXPECT_EQ(must(book.next_for("a1")).id, pool.id);
  EXPECT_EQ(must(book.next_for("a2")).id, list.id);
  EXPECT_EQ(must(book.next_for("b1")).id, rack.id);
  EXPECT_EQ(book.live_count(), 3);
  EXPECT_EQ(book.list({.host = "A1"}).size(), 3);
  EXPECT_EQ(book.list({.host = "a1", .only_live = true, .after = rack.id}).size(), 1);
  EXPECT_EQ(must(book.find(list.id)).hosts, "a2");
}

TEST_P(WindowRecords, WhatOpensIsDueBeforeWhatCloses) {
  const Window closes = add({.state = WindowState::open, .due_ms = 10});
  const Window opens = add({.due_ms = 20});
  EXPECT_FALSE(book.first_due(9).has_value());
  EXPECT_EQ(must(book.first_due(19)).id, closes.id);
  EXPECT_EQ(must(book.first_due(20)).id, opens.id);
}

TEST_P(WindowRecords, NewsOfAHostHasTheEndOfItsLastOpenWindow) {
  Window longer = add({.state = WindowState::open, .ends_ms = 90, .due_ms = 90});
  const Window shorter = add({.state = WindowState::opening, .ends_ms = 50, .due_ms = 1});
  book.enter(longer.id, "a1");
  book.enter(shorter.id, "a1");
  book.add_news("a2");
  book.add_news("a2");
  book.add_news_of_all(longer.id);
  EXPECT_EQ(book.take_news(1).at(0).held_until_ms, 90);
  EXPECT_TRUE(book.has_news());
  const WindowNews rest = book.take_news(9).at(0);
  EXPECT_TRUE(rest.host == "a2" && rest.held_until_ms == 0);
  EXPECT_FALSE(book.has_news());

  longer.state = WindowState::closing;
  book.save(longer);
  book.add_news("a1");
  EXPECT_EQ(book.take_news(9).at(0).held_until_ms, 50);
}

TEST_P(WindowRecords, AWindowKnowsWhichOfItsHostsHaveARun) {
  const int64_t id = add({.due_ms = 1}).id;
  book.enter(id, "a1");
  book.enter(id, "a2");
  transaction.save_run({.id = "run", .journal = {.hosts = {{"a2"}}}});
  transaction.grant_lease({"a2", "run"});
  EXPECT_THAT(book.hosts_with_a_run(id, 9), ElementsAre("a2"));
  EXPECT_EQ(book.holding_as(window_hold_owner(id), "a1"), id);
  EXPECT_FALSE(book.is_bare_metal("a1"));
  book.leave(id, "a2");
  EXPECT_TRUE(book.has(id, "a1"));
  transaction.remove_host("a1");
  EXPECT_THAT(book.hosts_after(id, "", 9), IsEmpty());
}

TEST_P(WindowRecords, TicketsAndHostsAreFoundByPlaceAndTime) {
  const int64_t old = ticket("a1", 10, 20);
  const int64_t open = ticket("a1", 30, 0);
  const int64_t other = ticket("B1", 40, 50);
  const Window list = add({.hosts = "a1"}, {"a1"});
  EXPECT_THAT(book.tickets_within(list, 20, 0, 9), ElementsAre(old, open));
  EXPECT_THAT(book.tickets_within({}, 21, open, 9), ElementsAre(other));
  EXPECT_THAT(book.tickets_within({}, INT64_MAX, 0, 9), ElementsAre(open));
  PeriodBook period(transaction);
  EXPECT_THAT(period.tickets_open_within(21, 40, ""), ElementsAre(open));
  EXPECT_THAT(period.tickets_open_within(1, 99, "b"), ElementsAre(other));
  transaction.save_host({.name = "gone", .pool = "b", .state = HostState::retired});
  Strings seen;
  period.for_each_host("b", [&](const HostOutline& host) {
    seen.push_back(join({host.profile, host.rack, host.parts.at(0).slot, host.parts.at(0).model}));
  });
  EXPECT_THAT(seen, ElementsAre("lab, r1, 3, H100"));
}

TEST_ON_EACH_DATABASE(WindowRecords);

}  // namespace
}  // namespace requal
