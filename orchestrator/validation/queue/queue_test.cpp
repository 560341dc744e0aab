#include "orchestrator/validation/queue/queue.hpp"

#include "orchestrator/store/event.hpp"
#include "orchestrator/store/retention.hpp"
#include "orchestrator/store/testing.hpp"
#include "orchestrator/store/transfer.hpp"

namespace requal::queue {
namespace {

class StoredQueue : public OnEachDatabase {
 protected:
  StoredQueue() {
    Transaction transaction = store.write();
    transaction.save_host({.name = "Gpu1"});
    transaction.commit();
  }
};
TEST_ON_EACH_DATABASE(StoredQueue);

TEST_P(StoredQueue, ACancelledRequestEndsWithItsEventAndOneThatRunsHasItsRunAborted) {
  Transaction transaction = store.write();
  QueueBook book(transaction);
  const int64_t waiting = enqueue(transaction, {.host = "gpu1", .origin = Origin::engine});
  cancel(transaction, waiting, "it is retired");
  EXPECT_EQ(must(must(book.find(waiting)).result).reason, "it is retired");
  EXPECT_EQ(transaction.events({}).back().data.at("validation"), waiting);

  transaction.save_run({.id = "run", .journal = {.hosts = {{"Gpu1"}}}});
  const int64_t running =
      enqueue(transaction, {.host = "gpu1", .state = RequestState::running, .run = "run"});
  cancel(transaction, running, "ann said so");
  EXPECT_EQ(transaction.abort_request("run"), "ann said so");
  EXPECT_EQ(book.open_for("Gpu1").at(0).id, running) << "until its host is given back";
}

TEST_P(StoredQueue, ARequestThatOnlySharesARunLeavesItWhenCancelled) {
  Transaction transaction = store.write();
  QueueBook book(transaction);
  const ValidationRequest running{
      .host = "Gpu1", .state = RequestState::running, .is_announced = true, .key = "k"};
  const int64_t first = book.save(running);
  const int64_t second = book.save(running);
  cancel(transaction, second, "bob said so");
  EXPECT_EQ(must(book.find(second)).state, RequestState::ended);
  EXPECT_EQ(must(book.find(first)).cancel_reason, "");
}

TEST_P(StoredQueue, ARequestWhoseCommandDiedGivesWayAndAHostsRequestsAreBounded) {
  Transaction transaction = store.write();
  ProcessIdentity dead = this_process();
  dead.start_ticks = "1";
  const int64_t left = enqueue(transaction, {.host = "gpu1", .owner = dead});
  for (int seconds = 1; seconds <= 16; ++seconds) {
    enqueue(transaction, {.host = "gpu1", .choices = {.duration_s = seconds}});
  }
  EXPECT_EQ(must(QueueBook(transaction).find(left)).state, RequestState::ended);
  EXPECT_THAT(refusal([&] { enqueue(transaction, {.host = "gpu1"}); }),
              HasSubstr("16 validations"));
  enqueue(transaction, {.host = "gpu1", .origin = Origin::ticket});
  transaction.remove_host("Gpu1");
  EXPECT_EQ(QueueBook(transaction).open_count(), 0);
}

TEST_P(StoredQueue, ABackupCarriesItAndPruningDropsOnlyOldOnesThatEnded) {
  {
    Transaction transaction = store.write();
    QueueBook book(transaction);
    book.save({.host = "Gpu1", .state = RequestState::ended, .ended_ms = 1});
    book.save({.host = "Gpu1", .why = "it is old", .since_ms = 1});
    transaction.commit();
  }
  prune({.state_dir = path(), .keeps_events_ms = 1000});
  const Scratch other;
  back_up(path(), other / "backup");
  restore(other.path(), {other / "backup", "test"});
  Store copy(other.path(), "test");
  Transaction transaction = copy.write();
  EXPECT_FALSE(QueueBook(transaction).find(1));
  EXPECT_EQ(QueueBook(transaction).open().at(0).why, "it is old");
  EXPECT_EQ(enqueue(transaction, {.host = "gpu1", .origin = Origin::window}), 3);
}

}  // namespace
}  // namespace requal::queue
