// Bugs that other remediation tools have shipped.
#include "orchestrator/remediation/rules_testing.hpp"

namespace requal::remediation {
namespace {

using PeersFaults = Rules;

TEST_F(PeersFaults, ACancelledDrainIsNotDoneAndAnOldTaskIsCheckedAgain) {
  fault("n0", "xid-119");
  tell(Answered{1, "ann"});
  for (Task task; (task = engine->tasks().at(0)).kind != TaskKind::drain;) {
    tell(TaskEnded{task, run(task)});
  }
  tell(Answered{1, "ann", Answer::cancel});
  restart(true);
  pass(60);
  EXPECT_THAT(log, ElementsAre("cordon n0", "uncordon n0"));
}

TEST_F(PeersFaults, ACancellationEndsAnIncidentAndNotTheNextQuarantine) {
  fault("n0", "xid-119");
  answer(1, Answer::cancel);
  strike("n0", "xid-79", "0000:4c:00.0");
  report("n0");
  EXPECT_EQ(repairs.at(2).summary, "xid-79 on 0000:4c:00.0");
  EXPECT_TRUE(nodes["n0"].view.is_cordoned);
}

TEST_F(PeersFaults, AFaultJustAfterARebootIsNotSkipped) {
  fault("n0", "xid-119");
  answer(1);
  fault("n0", "xid-119");
  EXPECT_EQ(standing(1), "reboot failed");
  EXPECT_EQ(standing(2), "reboot recommended consent");
  EXPECT_TRUE(nodes["n0"].view.is_cordoned);
}

TEST_F(PeersFaults, ARebootThatFailsOrNeverHappensEndsAndIsNotRetriedBlindly) {
  set_policy(kAllAutomatic);
  only_claims_to_act = true;
  fault("n0", "xid-119");
  failing_call = "act";
  fault("n1", "xid-95");
  pass(600);
  EXPECT_THAT(repairs.at(1).outcome, HasSubstr("new boot"));
  EXPECT_THAT(repairs.at(2).outcome, HasSubstr("act is broken"));
  EXPECT_EQ(standing(3), "reboot recommended consent");
  EXPECT_EQ(acts.size(), 1);
}

TEST_F(PeersFaults, AnothersCordonIsLeftAndAManualUncordonWins) {
  nodes["n0"].view.is_cordoned = true;
  fault("n0", "xid-119");
  answer(1);
  pass(1);
  EXPECT_THAT(log, ElementsAre("drain n0", "reboot n0"));
  const NodeView stale = nodes["n1"].view;
  fault("n1", "xid-79");
  tell(NodesSeen{kCluster, {stale}});
  pass(1);
  EXPECT_EQ(standing(2), "migrate recommended consent");
  nodes["n1"].view = stale;
  show("n1");
  pass(600);
  EXPECT_EQ(standing(2), "migrate cancelled");
  EXPECT_FALSE(nodes["n1"].view.is_cordoned);
}

TEST_F(PeersFaults, ADeletedNodeIsFinalAndOneOfTheSameNameIsAnother) {
  fault("n0", "xid-79");
  fault("n1", "xid-119");
  nodes["n0"].view.is_gone = true;
  show("n0");
  nodes["n1"].view.uid = "another";
  answer(2);
  pass(600);
  EXPECT_EQ(standing(1), "migrate cancelled");
  EXPECT_EQ(standing(2), "reboot cancelled");
  EXPECT_THAT(log, ElementsAre("cordon n0", "cordon n1"));
}

TEST_F(PeersFaults, PlannedRebootsOfMostNodesRaiseNoRepair) {
  set_policy(kAllAutomatic);
  for (const bool is_back : {false, true}) {
    for (auto& [name, node] : nodes) {
      boot(node);
      node.view.is_ready = is_back;
      node.view.conditions.assign(is_back ? 0 : 1, {"runtime-restarting", "as it shuts down"});
      report(name);
    }
    tell(all_views());
    pass(4);
  }
  EXPECT_THAT(repairs, IsEmpty());
  EXPECT_FALSE(breaker().is_open);
}

TEST_F(PeersFaults, AnXidFromBeforeTheServerStartedCountsAndAnOldBootsDoesNotComeBack) {
  strike("n0", "xid-119");
  now_ms += kDayMs;
  const Reported old = report_of("n0");
  report("n0");
  answer(1);
  report("n0");
  tell(old);
  EXPECT_EQ(standing(1), "reboot done");
  EXPECT_EQ(repairs.size(), 1);
}

TEST_F(PeersFaults, AFloodIsOneAlertAndHidesNoFatalOne) {
  for (int number = 0; number < 200; ++number) {
    tell(Signalled{kCluster, "n0", {"alertmanager", "outside-alert", std::to_string(number)}});
  }
  events.clear();
  for (strike("n1", "xid-79"); nodes["n1"].episodes[0].count < 800'000;
       nodes["n1"].episodes[0].count *= 2) {
    report("n1");
  }
  EXPECT_EQ(said("alert.raised").size(), 1);
  tell(Signalled{kCluster, "n0", {"alertmanager", "xid-79", kGpu}});
  EXPECT_EQ(repairs.size(), 2);
}

TEST_F(PeersFaults, EveryAlertEndsByARuleOrByHand) {
  tell(Signalled{
      kCluster,
      "n0",
      {.source = "alertmanager", .fault = "outside-alert", .until_ms = now_ms + kHourMs}});
  fault("n1", "xid-79");
  tell(AlertCleared{kCluster, "n1", "ann", "xid-79"});
  pass(60);
  EXPECT_EQ(said("alert.cleared").size(), 2);
  EXPECT_EQ(standing(1), "migrate withdrawn");
  ++nodes["n1"].episodes[0].count;
  report("n1");
  EXPECT_EQ(repairs.size(), 2);
}

}  // namespace
}  // namespace requal::remediation
