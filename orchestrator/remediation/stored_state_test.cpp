#include "orchestrator/remediation/stored_state.hpp"

#include "orchestrator/store/testing.hpp"

namespace requal::remediation {
namespace {

using StoredState = OnEachDatabase;
TEST_ON_EACH_DATABASE(StoredState);

TEST_P(StoredState, AServerLearnsWhichRecordsOthersChangedOrThatItMustReadAll) {
  Transaction transaction = store.write();
  State state;
  state.memos["kept"].number = 5;
  save_changes(transaction, state, {.memos = {"kept"}});
  EXPECT_EQ(announce_changes(transaction, 0, {}), 0);
  EXPECT_EQ(announce_changes(transaction, 0, {.memos = {"kept"}}), 1);
  EXPECT_EQ(announce_changes(transaction, 1, {.nodes = {"c/gone"}}), 2);
  Changes keys;
  EXPECT_EQ(changes_since(transaction, 1, keys), 2);
  EXPECT_THAT(keys.memos, IsEmpty());
  EXPECT_EQ(changes_since(transaction, 0, keys), 2);
  EXPECT_THAT(keys.nodes, ElementsAre("c/gone"));
  EXPECT_EQ(load_state(transaction, &keys).memos.at("kept").number, 5);
  EXPECT_THAT(load_state(transaction, &keys).nodes, IsEmpty());
  EXPECT_FALSE(changes_since(transaction, 3, keys));
  announce_changes(transaction, 99'999, keys);
  EXPECT_FALSE(changes_since(transaction, 2, keys));
  EXPECT_EQ(changes_since(transaction, 99'999, keys), 100'000);
}

}  // namespace
}  // namespace requal::remediation
