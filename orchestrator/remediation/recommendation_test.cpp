// Which action is called for, who may ask for it, and who must consent.
#include "orchestrator/remediation/rules_testing.hpp"

namespace requal::remediation {
namespace {

TEST_F(Rules, Rule8ConsentIsAPersonsOrIsGivenByFaultCodeAndNode) {
  set_policy(
      "automatic: [{faults: [119, Xid 95], nodes: 'n[01]', up_to: reboot}]\nguards: "
      "{most_out_percent: 50}");
  fault("n0", "xid-119");
  fault("n1", "xid-48");
  fault("n2", "xid-95");
  fault("n3", "xid-79");
  pass(1);
  EXPECT_EQ(standing(1), "reboot done");
  EXPECT_EQ(standing(2), "reboot recommended consent");
  EXPECT_EQ(standing(3), "reboot recommended consent");
  answer(2, Answer::reject);
  answer(4, Answer::approve, Remedy::reboot);
  pass(60);
  EXPECT_EQ(standing(2), "reboot rejected");
  EXPECT_EQ(standing(4), "reboot done");
  EXPECT_EQ(repairs.size(), 4);
  for (const auto answer : {Answered::Answer::approve, Answered::Answer::reject}) {
    EXPECT_THROW(tell(Answered{.repair = 3, .answer = answer, .expected = Remedy::migrate}),
                 Refusal);
  }
}

TEST_F(Rules, Rule9AFatalFaultCordonsAtOnceAndAnUnansweredApprovalNotifiesAgain) {
  fault("n0", "xid-79");
  EXPECT_THAT(log, ElementsAre("cordon n0"));
  pass(8 * 60);
  EXPECT_EQ(said("repair.reminder").size(), 2);
  set_policy("cordon_at_once: false");
  fault("n1", "xid-79");
  EXPECT_THAT(log, ElementsAre("cordon n0", "uncordon n0"));
}

TEST_F(Rules, Rule11WhoAskedWhoApprovedAndWhichRuleDecidedAreRecordedByCluster) {
  ask("n0", Remedy::reboot, "a");
  answer(1);
  EXPECT_THAT(said("repair.requested"), ElementsAre("sentinel: reboot, as request a: seen"));
  EXPECT_THAT(said("repair.recommended"), ElementsAre(HasSubstr("rule 12")));
  EXPECT_THAT(said("repair.approved"), ElementsAre(testing::StartsWith("ann: reboot")));
  EXPECT_THAT(events, testing::Each(testing::Field(&Event::cluster, kCluster)));
}

TEST_F(Rules, Rule12ARequestPassesTheSameGates) {
  set_policy("automatic: [{detectors: sentinel, up_to: migrate}]\nguards: {most_out_percent: 1}");
  EXPECT_THROW(ask("n0", Remedy::reboot, "a", false, " "), Refusal);
  nodes["n0"].has_job = true;
  ask("n0", Remedy::reboot, "a");
  nodes["n1"].view.request = {"Reboot", "sentinel", "b", "seen"};
  show("n1");
  EXPECT_EQ(standing(1), "reboot waiting idle");
  EXPECT_EQ(standing(2), "reboot recommended budget");
}

TEST_F(Rules, Rule13DetectorAndRequestIdAreTheKeyAndLabelsAreCapped) {
  EXPECT_TRUE(ask("n9", Remedy::reboot, "a").is_new);
  answer(1, Answer::reject);
  EXPECT_EQ(ask("n9", Remedy::reboot, "a").id, 1);
  for (int number = 0; number < 7; ++number) {
    const std::string name = fmt::format("n{}", number);
    nodes[name].view.request = {"reboot", "own", name, "seen"};
    show(name);
  }
  EXPECT_EQ(repairs.size(), 1 + 5);
  EXPECT_TRUE(repairs.at(2).requests.at(0).is_external);
  answer(2, Answer::reject);
  pass(60);
  EXPECT_EQ(repairs.size(), 1 + 7);
}

TEST_F(Rules, Rule14OnlyAPersonAsksForRemove) {
  EXPECT_THROW(ask("n0", Remedy::remove, "a"), Refusal);
  nodes["n0"].view.request = {"remove", "own", "b", "seen"};
  show("n0");
  EXPECT_THAT(said("request.refused"), ElementsAre(HasSubstr("rule 14")));
  EXPECT_THAT(refusal([&] { set_policy("automatic: [{up_to: remove}]"); }), HasSubstr("up_to"));
  answer(ask("n0", Remedy::remove, "a", true).id);
  EXPECT_THAT(log, ElementsAre("cordon n0", "drain n0", "remove n0", "vacate h0", "validate h0"));
}

TEST_F(Rules, Rule18AFaultThatReturnsGetsAHeavierActionAndAtLastAPerson) {
  set_policy(kAllAutomatic);
  Strings actions;
  for (int id = 1; id <= 6; ++id) {
    if (id == 6) {  // it is counted by host, so the node is put back
      tell(NodePlaced{kCluster, "n0", "admin", nodes["n0"].host = "h0"});
    }
    fault("n0", "xid-119");
    pass(40);
    actions.push_back(name_of(repairs.at(id).action));
  }
  EXPECT_THAT(actions,
              ElementsAre("reboot", "reboot", "reprovision", "reprovision", "migrate", "migrate"));
  tell(NodePlaced{kCluster, "n0", "admin", "h0"});
  fault("n0", "xid-119");
  EXPECT_THAT(repairs.at(7).held_because, HasSubstr("only a person"));
  tell(NodePlaced{kCluster, "n1", "admin", "h0"});
  fault("n1", "xid-95");
  EXPECT_EQ(repairs.at(8).action, Remedy::reboot);
}

TEST_F(Rules, Rule19MigrateNeedsACriticalAlertOnThatHostInTenDays) {
  fault("n0", "xid-119");
  answer(1);
  pass(1);
  now_ms += 9 * kDayMs;
  ask("n0", Remedy::migrate, "a");
  EXPECT_EQ(repairs.at(2).action, Remedy::migrate);
  now_ms += 2 * kDayMs;
  pass(1);
  EXPECT_EQ(repairs.at(2).action, Remedy::reprovision);
  EXPECT_THAT(repairs.at(2).rule, HasSubstr("migrate becomes reprovision"));
}

TEST_F(Rules, ShadowModeDecidesAndDoesNothing) {
  set_policy(std::string(kAllAutomatic) + "mode: Shadow\njobs: {requeue: true}");
  fault("n0", "xid-79");
  pass(600);
  EXPECT_EQ(standing(1), "migrate recommended shadow");
  EXPECT_THAT(log, IsEmpty());
}

TEST_F(Rules, AnApprovalCoversNoLaterHeavierFaultAndItsSkipGoesWithIt) {
  refuses_eviction = nodes["n0"].has_job = true;
  fault("n0", "xid-79");
  answer(1, Answer::approve, Remedy::reboot, true);
  strike("n0", "xid-64", "0000:4c:00.0");
  report("n0");
  EXPECT_EQ(standing(1), "migrate recommended consent");
  EXPECT_THROW(answer(1), Refusal);
  answer(1, Answer::approve, Remedy::migrate);
  EXPECT_EQ(standing(1), "migrate waiting idle");
}

TEST_F(Rules, AnAlertOrARequestThatIsNoHeavierLeavesTheSummaryAndTheRule) {
  fault("n1", "xid-79");
  const Repair first = repairs.at(1);
  EXPECT_THAT(first.summary, HasSubstr("xid-79"));
  EXPECT_THAT(first.rule, HasSubstr("rule 4"));
  strike("n1", "xid-119", "0000:4c:00.0");
  report("n1");
  ask("n1", Remedy::migrate, "as heavy");
  ask("n1", Remedy::reboot, "lighter");
  EXPECT_EQ(repairs.at(1).evidence.size(), 2);
  EXPECT_EQ(repairs.at(1).summary, first.summary);
  EXPECT_EQ(repairs.at(1).rule, first.rule);
}

}  // namespace
}  // namespace requal::remediation
