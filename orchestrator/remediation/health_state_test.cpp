// Rules 1 to 7 and 27: from signals to alerts. health/ tests the signals themselves.
#include "orchestrator/remediation/rules_testing.hpp"

namespace requal::remediation {
namespace {

TEST_F(Rules, Rule1NoRepairWithoutAFailedCheckAndEachCarriesItsEvidence) {
  set_policy(kAllAutomatic);
  tell(Signalled{"", "h0", {"probe", "host-unreachable"}});
  pass(60);
  EXPECT_THAT(repairs, IsEmpty());
  EXPECT_EQ(record_of("n0").chart.alerts.at(0).name, "host-unreachable");
  fault("n1", "xid-119");
  EXPECT_EQ(repairs.at(1).evidence.at(0).line, "its line");
}

TEST_F(Rules, Rule1TwoHundredNodesGoingNotReadyStartNoRepair) {
  build(200, 0);
  set_policy(kAllAutomatic);
  for (auto& [name, node] : nodes) {
    node.view.is_ready = false;
    node.view.conditions = {{"node-not-ready", "kubelet stopped posting"}};
  }
  tell(all_views());
  pass(120);
  EXPECT_EQ(said("alert.unmapped").size(), 200);
  EXPECT_THAT(repairs, IsEmpty());
  EXPECT_THAT(log, IsEmpty());
}

TEST_F(Rules, Rule2AHostSideFaultRepairsTheNodeThatOwnsThePart) {
  tell(NodePlaced{kCluster, "n1", "admin", "h0"});
  host_reports("h0", {{.fault = "pcie-fatal-error", .device = kGpu, .address = kGpu}},
               {{"n0"}, {"n1", {kGpu}}});
  ASSERT_EQ(repairs.size(), 1);
  EXPECT_EQ(repairs.at(1).node, "n1");
}

TEST_F(Rules, Rule3ANotificationCarriesTheAlertsOwnData) {
  fault("n0", "xid-79");
  EXPECT_EQ(std::ranges::find(events, "alert.raised", &Event::type)->data,
            to_json(repairs.at(1).evidence.at(0)));
}

TEST_F(Rules, Rule4AnUnmappedAlertDegradesIsSentOnAndRecommendsNothing) {
  fault("n0", "fan-failed");
  EXPECT_TRUE(engine->health_of(record_of("n0"), now_ms).degraded);
  EXPECT_THAT(said("alert.unmapped"), ElementsAre(HasSubstr("fan-failed")));
  EXPECT_THAT(repairs, IsEmpty());
}

TEST_F(Rules, Rule5AConditionMustLastIsWithdrawnAsItClearsAndIsUpgradedInPlace) {
  nodes["n0"].view.conditions = {{"filesystem-read-only", "said NPD"}};
  show("n0");
  pass(4);
  EXPECT_THAT(repairs, IsEmpty());
  pass(1);
  EXPECT_EQ(standing(1), "reprovision recommended consent");
  nodes["n0"].view.conditions.clear();
  show("n0");
  EXPECT_EQ(standing(1), "reprovision withdrawn");
  EXPECT_THAT(log, ElementsAre("cordon n0", "uncordon n0"));
  nodes["n1"].has_job = true;
  fault("n1", "xid-119");
  answer(2);
  fault("n1", "xid-79");
  EXPECT_EQ(standing(2), "migrate recommended consent");
}

TEST_F(Rules, Rule6AnUnreachableSensorOrASilentAgentReplacesNoNode) {
  set_policy(kAllAutomatic);
  Reported blind = report_of("n0");
  blind.report.blind_spots = {{"dcgm-exporter", "", "connection refused"}};
  tell(blind);
  nodes["n0"].is_silent = true;
  pass(600);
  EXPECT_EQ(engine->health_of(record_of("n0"), now_ms).blind_spots.size(), 2);
  EXPECT_THAT(repairs, IsEmpty());
}

TEST_F(Rules, Rule7ACascadeIsOneRepair) {
  strike("n0", "xid-119");
  strike("n0", "xid-154");
  fault("n0", "xid-79");
  ASSERT_EQ(repairs.size(), 1);
  EXPECT_EQ(repairs.at(1).summary, "xid-79 on 0000:3b:00.0");
}

TEST_F(Rules, Rule27RepeatedWarningsOfOneGpuWithdrawANodeAndThoseOfAllDoNot) {
  set_policy("automatic: [{up_to: withdraw}]");
  for (int job = 0; job < 3; ++job) {
    EXPECT_THAT(log, IsEmpty());
    nodes["n0"].episodes.clear();
    nodes["n1"].episodes.clear();
    strike("n1", "xid-13", "0000:4c:00.0");
    fault("n1", "xid-13");
    fault("n0", "xid-13");
    pass(30);
  }
  EXPECT_EQ(standing(1), "withdraw waiting withdrawal");
  pass(24 * 60);
  EXPECT_THAT(log, ElementsAre("cordon n0", "uncordon n0"));
}

TEST_F(Rules, Rule27APortFarFromItsPeersWithdrawsANode) {
  const auto counts = [&](const std::string& name, int64_t errors) {
    health::Episode& episode = strike(name, "rail-errors");
    episode.is_condition = false;
    episode.recent = {{now_ms, errors}};
    report(name);
  };
  for (const char* name : {"n0", "n1", "n2", "n3"}) {
    counts(name, 500);
  }
  EXPECT_THAT(repairs, IsEmpty());
  counts("n4", 9000);
  EXPECT_EQ(standing(1), "withdraw recommended consent");
}

TEST_F(Rules, ALateCopyOfAnotherMonitorsMendedEventIsKnownAndANewOneIsNot) {
  set_policy(kAllAutomatic);
  Signalled xid{kCluster, "n0", {"alertmanager", "xid-119", kGpu, "", now_ms}};
  tell(xid);
  pass(2);
  tell(Signalled{kCluster, "n0", xid.signal, false});
  tell(xid);
  EXPECT_EQ(repairs.size(), 1);
  xid.signal.since_ms = now_ms;
  tell(xid);
  EXPECT_EQ(repairs.size(), 2);
}

}  // namespace
}  // namespace requal::remediation
