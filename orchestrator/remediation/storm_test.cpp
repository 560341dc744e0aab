// However many repairs are open, an input concerns only the nodes whose lot it changes.
#include "orchestrator/remediation/rules_testing.hpp"

namespace requal::remediation {
namespace {

class Storm : public Rules {
 protected:
  // All nodes but the last have a repair, and wait in turn for the budget and for their pool.
  void rage(int size) {
    nodes.clear();
    acts.clear();
    stored = {};
    build(size, 0);
    set_policy(std::string(kAllAutomatic) + "breaker: {least: 1000, most: 1000}");
    for (int number = 0; number < size - 1; ++number) {
      const std::string name = fmt::format("n{}", number);
      strike(name, "xid-119");
      tell(report_of(name));
    }
  }
  // The most records that one input had to decide on and store, up to the third repair's end.
  size_t most_records_an_input() {
    size_t most = 0;
    const auto apply = [&](const Input& input) {
      const Reply reply = engine->apply(input, now_ms);
      const Changes changes = engine->take_changes();
      most = std::max(most, changes.nodes.size() + changes.hosts.size() + changes.repairs.size());
      return reply;
    };
    for (const char* name : {"n0", "n1", "n2"}) {
      for (int round = 0; round < 20 && record_of(name).is_out(); ++round) {
        for (const Task& task : engine->tasks()) {
          apply(TaskEnded{task, execute(task, {this, this, this, this, apply}, {})});
        }
        apply(report_of(name));
        apply(Tick{});
      }
      EXPECT_FALSE(record_of(name).is_out());
    }
    return most;
  }
};

TEST_F(Storm, AnInputConcernsNoMoreRecordsWithTenTimesAsManyRepairs) {
  rage(50);
  const size_t among_few = most_records_an_input();
  rage(500);
  EXPECT_EQ(most_records_an_input(), among_few);
  EXPECT_LT(among_few, 10);
}

TEST_F(Storm, APlaceInTheBudgetGoesToTheOldestThatWaitsEvenAfterARestart) {
  rage(30);
  EXPECT_EQ(standing(4), "reboot recommended budget");
  engine = std::make_unique<Engine>(built_in_catalog(), stored);
  answer(2, Answer::cancel);
  EXPECT_TRUE(record_of("n3").is_out());
  EXPECT_EQ(standing(5), "reboot recommended budget");
}

TEST_F(Storm, ACordonThatComesBeforeConsentTakesItsTurnInTheBudgetToo) {
  set_policy("breaker: {least: 1000, most: 1000}");
  for (const char* name : {"n0", "n1", "n2", "n3", "n4"}) {
    fault(name, "xid-79");
  }
  EXPECT_FALSE(record_of("n3").is_out());
  answer(1, Answer::reject);
  EXPECT_TRUE(nodes["n3"].view.is_cordoned);
  EXPECT_FALSE(record_of("n4").is_out());
}

TEST_F(Storm, ALargerClusterHasALargerBudgetAtOnce) {
  rage(30);
  tell(NodesSeen{kCluster, {{.name = "new", .is_ready = true}}});
  EXPECT_TRUE(record_of("n3").is_out());
  EXPECT_FALSE(record_of("n4").is_out());
}

}  // namespace
}  // namespace requal::remediation
