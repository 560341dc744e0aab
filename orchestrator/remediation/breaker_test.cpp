// Rule 23: the breaker.
#include "orchestrator/remediation/rules_testing.hpp"

namespace requal::remediation {
namespace {

using testing::Each;

TEST_F(Rules, Rule23TwoHundredNodesRaisingOneAlertOpenTheBreaker) {
  build(200, 0);
  set_policy(std::string(kAllAutomatic) + "jobs: {requeue: true, retries: 1}");
  for (auto& [name, node] : nodes) {
    node.versions = {{"nvidia", "", "580.1"}};
    strike(name, "xid-48");
    tell(report_of(name));
  }
  tell(JobFailed{kCluster, {.job = "j", .ended_ms = now_ms}});
  pass(2);
  EXPECT_THAT(said("breaker.opened"), ElementsAre(HasSubstr("xid-48 hit 4 nodes within 10 min")));
  EXPECT_EQ(breaker().reason, "xid-48 hit 200 nodes so far");
  EXPECT_EQ(breaker().nodes.size(), 200);
  EXPECT_LE(said("breaker.changed").size(), 8);
  EXPECT_THAT(log, testing::Each(testing::StartsWith("cordon")));
  EXPECT_LE(log.size(), 3);
  boot(nodes["n0"]);
  report("n0");
  EXPECT_FALSE(nodes["n0"].view.is_cordoned);
  tell(BreakerReset{kCluster, "ann"});
  run_tasks();
  EXPECT_THAT(log, Contains("reboot n1"));
}

TEST_F(Rules, Rule23AnAlertThatFollowsOneRackOpensItAndOneThatIsSpreadOutDoesNot) {
  build(100, 0);
  for (const char* name : {"n0", "n10", "n20"}) {
    fault(name, "xid-119");
    pass(60);
  }
  for (const char* name : {"n31", "n32", "n33"}) {
    EXPECT_FALSE(breaker().is_open);
    fault(name, "xid-79");
    pass(60);
  }
  EXPECT_THAT(breaker().reason, HasSubstr("follows rack r3"));
}

TEST_F(Rules, ADetectorOpensTheBreakerReusesNoIdAndItsFailedRepairKeepsTheCordon) {
  set_policy("automatic: [{detectors: sentinel}]");
  failing_call = "act";
  ask("n0", Remedy::reboot, "a");
  EXPECT_THROW(ask("n1", Remedy::reboot, "a"), Refusal);
  ask("n1", Remedy::reboot, "b");
  ask("n2", Remedy::reboot, "c");
  EXPECT_THAT(breaker().reason, HasSubstr("requests of sentinel hit 3 nodes"));
  pass(120);
  EXPECT_EQ(standing(1), "reboot failed");
  EXPECT_TRUE(nodes["n0"].view.is_cordoned);
}

class OpenBreaker : public Rules {
 protected:
  // All have one kernel. Every fifth has the new driver, and the first three of those one switch.
  OpenBreaker() {
    build(100, 0);
    for (int number = 0; number < 100; ++number) {
      const std::string name = fmt::format("n{}", number);
      nodes[name].versions = {{"kernel", "", "6.1"},
                              {"nvidia", "", number % 5 == 0 ? "580.1" : "570.2"}};
      tell(NodePlaced{kCluster, name, "admin", nodes[name].host, "",
                      fmt::format("leaf-{}", number / 12)});
      tell(report_of(name));
    }
  }
  void hit(int from, int to, const std::string& what = "xid-119") {
    for (int number = from; number < to; ++number) {
      now_ms += kSecondMs;
      fault(fmt::format("n{}", 5 * number), what);
    }
  }
};

TEST_F(OpenBreaker, FollowsTheStormAndNamesOnlyWhatSetsItsNodesApart) {
  hit(0, 3);
  EXPECT_THAT(breaker().shared, ElementsAre("nvidia version 580.1", "switch leaf-0"));
  hit(3, 9);
  restart(true);
  now_ms += 2 * kDayMs;
  hit(9, 15);
  EXPECT_EQ(breaker().reason, "xid-119 hit 15 nodes so far; they share nvidia version 580.1");
  EXPECT_THAT(breaker().shared, ElementsAre("nvidia version 580.1"));
  EXPECT_EQ(breaker().nodes.size(), 15);
  EXPECT_THAT(said("breaker.changed"), Each(testing::EndsWith("share nvidia version 580.1")));
  EXPECT_THAT(said("breaker.changed"), Not(IsEmpty()));
}

TEST_F(OpenBreaker, IsNotMisledByAFewNodesWithAnotherCause) {
  fault("n99", "xid-119");
  hit(0, 2);
  EXPECT_THAT(breaker().shared, IsEmpty());
  hit(2, 14);
  EXPECT_EQ(breaker().reason,
            "xid-119 hit 15 nodes so far; they share nvidia version 580.1 (14 of them)");
}

TEST_F(OpenBreaker, TellsOfTheAlertThatHasHitMostAndCountsNoHitFromBeforeTheStorm) {
  fault("n1", "xid-79");
  now_ms += kHourMs;
  hit(0, 3);
  hit(3, 6, "xid-79");
  EXPECT_EQ(breaker().alert, "xid-119");
  hit(6, 7, "xid-79");
  restart(true);
  EXPECT_THAT(breaker().reason, testing::StartsWith("xid-79 hit 4 nodes"));
  EXPECT_THAT(breaker().nodes, ElementsAre("n15", "n20", "n25", "n30"));
}

TEST_F(OpenBreaker, StartsAfreshOnceItIsReset) {
  hit(0, 5);
  tell(BreakerReset{kCluster, "ann"});
  restart(true);
  hit(5, 7);
  EXPECT_FALSE(breaker().is_open);
  hit(7, 8);
  EXPECT_THAT(breaker().nodes, ElementsAre("n25", "n30", "n35"));
}

TEST_F(OpenBreaker, GoesOnFromTheHitsThatAStoreOfVersion4HasWithTheCluster) {
  Cluster& cluster = stored.clusters.at(kCluster);
  cluster.breaker = {true, now_ms, "xid-119 hit 3 nodes within 10 min 00 s", {"n0", "n5", "n10"}};
  for (const std::string& name : cluster.breaker.nodes) {
    cluster.hits.push_back(
        {"xid-119", name, {"nvidia version 580.1", "device 0000:3b:00.0"}, now_ms});
  }
  restart(true);
  hit(3, 5);
  EXPECT_EQ(breaker().reason, "xid-119 hit 5 nodes so far; they share nvidia version 580.1");
  EXPECT_THAT(stored.clusters.at(kCluster).hits, IsEmpty());
}

}  // namespace
}  // namespace requal::remediation
