#include "orchestrator/store/ticket_records.hpp"

#include "orchestrator/store/engine_records.hpp"
#include "orchestrator/store/testing.hpp"

namespace requal {
namespace {

class TicketRecords : public OnEachDatabase {
 protected:
  TicketRecords() {
    for (const char* host : {"a", "b"}) {
      transaction.save_host({.name = host});
    }
    transaction.save_ticket({.host = "a", .state = TicketState::closed});
    transaction.save_ticket({.host = "a"});
    transaction.save_ticket({.host = "b"});
  }
  std::vector<int64_t> ids(const Filter& filter) {
    std::vector<int64_t> found;
    std::ranges::transform(book.tickets(filter), std::back_inserter(found), &Ticket::id);
    return found;
  }

  Transaction transaction = store.write();
  TicketBook book{transaction};
};
TEST_ON_EACH_DATABASE(TicketRecords);

TEST_P(TicketRecords, AreListedNewestFirstByHostStateAndPage) {
  EXPECT_THAT(ids({.limit = 2}), ElementsAre(3, 2));
  EXPECT_THAT(ids({.past_id = 2}), ElementsAre(1));
  EXPECT_THAT(ids({.host = "a", .only_open = true}), ElementsAre(2));
  EXPECT_EQ(transaction.tickets().size(), 3);
  EXPECT_EQ(must(transaction.newest_ticket("a")).id, 2);
  EXPECT_FALSE(book.find(9));
}

TEST_P(TicketRecords, AnySaveMakesOneDueAndKeepsItsTending) {
  book.save_tending(2, {.reopenings = 4});
  book.set_due(1, 0);
  book.set_due(2, 50);
  book.set_due(3, 20);
  EXPECT_THAT(book.due_tickets(30, 10), ElementsAre(3));
  transaction.save_ticket(transaction.ticket(2));
  EXPECT_THAT(book.due_tickets(30, 10), ElementsAre(2, 3));
  EXPECT_EQ(book.tending(2).reopenings, 4);
  book.wake_all();
  EXPECT_THAT(book.due_tickets(1, 10), ElementsAre(2, 3));
}

TEST_P(TicketRecords, ADeliveryKeepsItsOwnTimeAndGoesWithItsHost) {
  for (const int64_t id : {2, 3}) {
    book.wake_delivery(id, "jira");
  }
  book.save_delivery({.ticket = 2, .tracker = "jira", .due_ms = 90, .issue = {"7"}});
  book.save_delivery({.ticket = 3, .tracker = "jira"});
  book.wake_delivery(2, "jira");
  EXPECT_FALSE(book.due_delivery("jira", 50));
  book.wake_delivery(3, "jira");
  EXPECT_EQ(must(book.due_delivery("jira", 50)).ticket, 3);
  EXPECT_FALSE(book.due_delivery("webhook", 50));
  book.wake_all();
  EXPECT_EQ(must(book.due_delivery("jira", 50)).issue.id, "7");
  EXPECT_EQ(book.watched_after("jira", 0, 10).size(), 1);
  EXPECT_TRUE(book.watched_after("jira", 2, 10).empty());
  transaction.remove_host("a");
  EXPECT_TRUE(book.deliveries(2).empty());
  EXPECT_EQ(book.deliveries(3).size(), 1);
}

TEST_P(TicketRecords, EachImpactHasDeadlinesOfItsOwn) {
  book.set_allowance(Impact::outage, {1, 2});
  book.set_allowance(Impact::outage, {3, 4});
  EXPECT_EQ(book.allowance(Impact::outage).restore_ms, 4);
  EXPECT_EQ(book.allowance(Impact::degradation).respond_ms, 3 * 86'400'000);
}

TEST_P(TicketRecords, AHostsVersionsAreThoseThatItsAgentReported) {
  EngineBook(transaction)
      .save("host", "a", R"({"chart":{"report":{"versions":[{"version":"6.1"}]}}})");
  EXPECT_THAT(dump_json(book.reported_versions("a")), HasSubstr("6.1"));
  EXPECT_TRUE(book.reported_versions("b").empty());
}

}  // namespace
}  // namespace requal
