// The rules of docs/remediation.md, and the faults that other tools have shipped. Rules 2 to 7 have
// their tests of signals in health/.
#include "orchestrator/remediation/testing.hpp"
#include "platform/testing.hpp"

namespace requal::remediation {
namespace {

using Answer = Answered::Answer;

constexpr const char* kAllAutomatic = "automatic: [{up_to: migrate}]\n";

class Rules : public testing::Test, public World {
 protected:
  Rules() { build(30, 3); }

  void report(const std::string& name) {
    tell(report_of(name));
    run_tasks();
  }
  void fault(const std::string& name, const std::string& what) {
    strike(name, what);
    report(name);
  }
  void show(const std::string& name) {
    tell(NodesSeen{kCluster, {nodes.at(name).view}});
    run_tasks();
  }
  // A node that has reported goes on doing so.
  void pass(int minutes) {
    for (const int step = minutes > 40 ? 10 : 1; minutes > 0; minutes -= step) {
      now_ms += std::min(step, minutes) * kMinuteMs;
      for (const auto& [name, node] : nodes) {
        if (!record_of(name).chart.report.name.empty() && !node.is_silent) {
          tell(report_of(name));
        }
      }
      tell(Tick{});
      run_tasks();
    }
  }
  void answer(int64_t id, Answer what = Answer::approve, Remedy action = Remedy::none,
              bool skips_wait = false) {
    tell(Answered{id, "ann", what, "", action, Remedy::none, skips_wait});
    run_tasks();
  }
  Reply ask(const std::string& name, Remedy action, const std::string& id, bool is_person = false,
            const std::string& evidence = "seen") {
    const Reply reply =
        tell(Requested{kCluster, name, {action, "sentinel", is_person, false, id, evidence}});
    run_tasks();
    return reply;
  }
  // "migrate recommended consent"
  [[nodiscard]] std::string standing(int64_t id) const {
    const Repair& repair = repairs.at(id);
    return std::string(
        trim(join({name_of(repair.action), name_of(repair.phase), repair.held_by}, " ")));
  }
  [[nodiscard]] Strings said(const std::string& type) const {
    Strings texts;
    for (const Event& event : events) {
      if (event.type == type) {
        texts.push_back(event.actor + ": " + event.text);
      }
    }
    return texts;
  }
  [[nodiscard]] const Breaker& breaker() const {
    return engine->state().clusters.at(kCluster).breaker;
  }
  void host_reports(const std::string& host, const std::vector<health::Episode>& episodes,
                    const std::vector<health::Guest>& guests) {
    tell(Reported{
        "",
        {.name = host, .boot_id = "b", .sent_ms = now_ms, .episodes = episodes, .guests = guests}});
    run_tasks();
  }
};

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

TEST_F(Rules, Rule10TheWaitForIdleEndsByIdlenessItsLimitOrAnApprover) {
  for (const char* name : {"n0", "n1", "n2"}) {
    nodes[name].has_job = true;
  }
  fault("n0", "xid-119");
  answer(1);
  pass(119);
  EXPECT_EQ(standing(1), "reboot waiting idle");
  pass(2);
  EXPECT_EQ(standing(1), "reboot done");
  set_policy("wait: {do_not_interrupt: true}");
  fault("n1", "xid-119");
  fault("n2", "xid-48");
  answer(2);
  answer(3);
  pass(48 * 60);
  EXPECT_EQ(standing(2), "reboot waiting idle");
  nodes["n1"].has_job = false;
  answer(3, Answer::approve, Remedy::none, true);
  pass(7);
  EXPECT_EQ(standing(2), "reboot done");
  EXPECT_EQ(standing(3), "reboot done");
  set_policy("wait: {limit: 1 h, checkpoint_interval: 90 min}");
  EXPECT_THAT(policy.warnings(), ElementsAre(HasSubstr("checkpoint")));
  EXPECT_THAT(refusal([&] { set_policy("wait: {limit: 25 h}"); }), HasSubstr("policy:2: 'limit'"));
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

TEST_F(Rules, Rule15TheOrderIsCordonWaitDrainActAndRejoinOnANewBoot) {
  fault("n0", "xid-119");
  answer(1);
  EXPECT_EQ(standing(1), "reboot rejoining health");
  report("n0");
  EXPECT_THAT(log, ElementsAre("cordon n0", "drain n0", "reboot n0", "uncordon n0"));
}

TEST_F(Rules, Rule16ReprovisionKeepsAHealthyHostAndLeavesASickOne) {
  fault("n0", "xfs-shutdown");
  answer(1);
  fault("n1", "xid-79");
  answer(2, Answer::approve, Remedy::reprovision);
  EXPECT_THAT(log,
              testing::IsSupersetOf({"reprovision n0", "reprovision n1 to s0", "validate h1"}));
  EXPECT_THAT(log, Not(Contains("vacate h0")));
}

TEST_F(Rules, Rule17AVacatedHostIsValidatedAndASecondFaultOfOneSerialIsTold) {
  set_policy(std::string(kAllAutomatic) + "hosts: {power_cycle: true, erase: true}");
  for (const char* name : {"n0", "n1"}) {
    tell(NodePlaced{kCluster, name, "admin", "h0"});
    nodes[name].host = "h0";
    strike(name, "xid-79").serial = "1650";
    report(name);
    pass(1);
  }
  EXPECT_THAT(Strings(log.begin(), log.begin() + 7),
              ElementsAre("cordon n0", "reserve s0", "drain n0", "migrate n0 to s0", "vacate h0",
                          "cycle h0", "validate h0"));
  EXPECT_THAT(validations.at(0).faults, ElementsAre("xid-79"));
  EXPECT_TRUE(validations.at(0).erases_drives);
  EXPECT_THAT(validations.at(0).second_faults, IsEmpty());
  EXPECT_EQ(validations.at(1).second_faults.at(0).serial, "1650");
}

TEST_F(Rules, Rule17AnInconclusiveRunIsTriedTwiceMoreAndThenAPersonIsTold) {
  nodes["n0"].host.clear();
  hosts["h0"].verdict = Verdict::inconclusive;
  tell(ValidationAsked{kCluster, true, {.host = "h0"}});
  pass(30);
  EXPECT_EQ(validations.size(), 3);
  EXPECT_EQ(said("validation.inconclusive").size(), 1);
  EXPECT_EQ(record_of("n0").host, "");
}

TEST_F(Rules, Rule17AValidationThatMustWaitSaysWhyOnce) {
  nodes["n0"].host.clear();
  tell(ValidationAsked{kCluster, true, {.host = "h0"}});
  for (int tries = 0; tries < 3; ++tries) {
    tell(TaskEnded{engine->tasks().at(0), {TaskResult::Status::not_yet, "it is held"}});
    now_ms += 10 * kMinuteMs;
    tell(Tick{});
  }
  EXPECT_THAT(said("validation.deferred"), ElementsAre(HasSubstr("it is held")));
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

TEST_F(Rules, Rule20CapacityIsReservedFirstAndAnApprovalNamesWhatIsLost) {
  std::erase_if(hosts, [](const auto& each) { return each.first.starts_with('s'); });
  fault("n0", "xid-79");
  answer(1);
  pass(300);
  EXPECT_THAT(log, ElementsAre("cordon n0"));
  EXPECT_THAT(said("repair.held"), Contains(HasSubstr("spare host")));
  EXPECT_THAT(said("repair.approved"), ElementsAre(HasSubstr("scratch disks")));
  hosts["new"] = {.state = "available"};
  pass(7);
  EXPECT_EQ(standing(1), "migrate done");
}

TEST_F(Rules, Rule20EveryActionThatDrainsSaysThatEmptyDirDataIsLost) {
  for (const Remedy action :
       {Remedy::reboot, Remedy::reprovision, Remedy::migrate, Remedy::remove}) {
    const int64_t id = ask("n" + std::to_string(repairs.size()), action, name_of(action), true).id;
    EXPECT_THAT(repairs.at(id).data_lost, HasSubstr("emptyDir"));
    answer(id);
  }
  EXPECT_THAT(said("repair.approved"),
              AllOf(testing::SizeIs(4), testing::Each(HasSubstr("emptyDir"))));
}

TEST_F(Rules, Rule20OldDisksGoOnlyOnceTheNodeHasRejoined) {
  for (const char* node : {"n0", "n1"}) {
    fault(node, "xid-79");
    answer(std::ssize(repairs));
  }
  EXPECT_EQ(standing(1), "migrate rejoining health");
  EXPECT_THAT(disks_deleted, IsEmpty());
  nodes.at("n1").is_silent = true;
  failing_call = "delete";
  pass(40);
  restart(true);
  failing_call.clear();
  pass(20);
  EXPECT_EQ(standing(2), "migrate failed");
  EXPECT_THAT(disks_deleted, ElementsAre("n0 on s0"));
}

TEST_F(Rules, Rule20AMoveThatTheProviderRefusesEvictsNoJobAndLeavesItsSpareUntouched) {
  nodes["n0"].has_job = true;
  refused_action = Remedy::migrate;
  failing_call = "vet";
  fault("n0", "xid-79");
  answer(1, Answer::approve, Remedy::none, true);
  pass(2);
  EXPECT_EQ(standing(1), "migrate draining");
  failing_call.clear();
  pass(2);
  EXPECT_EQ(standing(1), "migrate failed");
  EXPECT_EQ(repairs.at(1).outcome, "its disk cannot follow");
  EXPECT_THAT(log, ElementsAre("cordon n0", "reserve s0", "give back s0"));
}

TEST_F(Rules, AMoveIsDoneThoughItsAfterHookFailsAndOnlyTheHostThatWasLeftWaits) {
  failing_call = "announce";
  fault("n0", "xid-79");
  answer(1);
  pass(120);
  EXPECT_EQ(standing(1), "migrate done");
  EXPECT_EQ(record_of("n0").host, "s0");
  EXPECT_THAT(said("node.hook-retried"), ElementsAre(HasSubstr("announce is broken")));
  EXPECT_THAT(validations, IsEmpty());
  restart(true);
  failing_call.clear();
  pass(6);
  EXPECT_THAT(announced, ElementsAre("h0 to s0"));
  EXPECT_THAT(log, ElementsAre("cordon n0", "reserve s0", "drain n0", "migrate n0 to s0",
                               "uncordon n0", "vacate h0", "validate h0"));
  EXPECT_THAT(said("node.hook-failed"), IsEmpty());
}

TEST_F(Rules, APersonIsToldOfAnAfterHookThatFailsForADayAndTheActionIsNotRepeated) {
  provider_traits = {};
  restart(false);
  failing_call = "announce";
  answer(ask("n0", Remedy::remove, "a", true).id);
  pass(23 * 60);
  EXPECT_EQ(standing(1), "remove done");
  EXPECT_THAT(said("node.hook-failed"), IsEmpty());
  pass(120);
  EXPECT_THAT(said("node.hook-failed"), ElementsAre(HasSubstr("announce is broken")));
  EXPECT_THAT(acts, ElementsAre(testing::Pair(testing::_, 1)));
  EXPECT_THAT(log, Contains("validate h0"));
}

TEST_F(Rules, ASpareOnWhichAWindowMutedAFatalEventGetsNoTenant) {
  refuses_eviction = nodes["n0"].has_job = true;
  fault("n0", "xid-79");
  answer(1, Answer::approve, Remedy::none, true);
  tell(HostMuted{"s0", now_ms + kMinuteMs});
  tell(Signalled{"", "s0", {"alertmanager", "xid-79", kGpu, "", now_ms}});
  refuses_eviction = false;
  pass(2);
  EXPECT_THAT(log, testing::IsSupersetOf({"give back s0", "migrate n0 to s1"}));
}

TEST_F(Rules, AProviderThatCannotRepeatAnActionIsToldWhenItIsGivenUp) {
  provider_traits = {};
  restart(false);
  fault("n0", "xid-119");
  tell(Answered{1, "ann"});
  while (engine->tasks().at(0).kind != TaskKind::act) {
    const Task task = engine->tasks().at(0);
    tell(TaskEnded{task, run(task)});
  }
  run(engine->tasks().at(0));  // whose result is lost
  run_tasks();
  EXPECT_EQ(standing(1), "reboot failed");
  EXPECT_THAT(given_up, ElementsAre("n0"));
}

TEST_F(Rules, Rule21AFaultInTheCooldownIsDeferredAndNeverDropped) {
  set_policy(kAllAutomatic);
  fault("n0", "xid-119");
  report("n0");
  fault("n0", "xid-95");
  pass(29);
  EXPECT_EQ(standing(2), "reboot recommended cooldown");
  pass(2);
  EXPECT_EQ(standing(2), "reboot done");
}

TEST_F(Rules, Rule22OneRepairWorksInAPoolAndATenthOfTheClusterIsOut) {
  set_policy(kAllAutomatic);
  refuses_eviction = nodes["n0"].has_job = nodes["n1"].has_job = true;
  fault("n0", "xid-119");
  fault("n1", "xid-95");
  answer(2, Answer::approve, Remedy::none, true);
  fault("n2", "xid-48");
  fault("n3", "xid-120");
  EXPECT_THAT((Strings{standing(1), standing(2), standing(3), standing(4)}),
              ElementsAre("reboot waiting idle", "reboot draining", "reboot waiting pool",
                          "reboot recommended budget"));
  EXPECT_FALSE(nodes["n3"].view.is_cordoned);
}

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
  EXPECT_THAT(breaker().reason,
              AllOf(HasSubstr("xid-48 hit 4 nodes"), HasSubstr("nvidia version 580.1")));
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

TEST_F(Rules, Rule25AJobHitByAFatalHardwareFaultIsRequeuedAtOnceWhereTheClusterOptsIn) {
  fault("n0", "xid-79");
  EXPECT_THAT(log, ElementsAre("cordon n0"));
  set_policy("jobs: {requeue: true}");
  fault("n1", "xid-119");
  pass(10);
  EXPECT_THAT(log, testing::UnorderedElementsAre("cordon n0", "requeue n0", "cordon n1"));
}

TEST_F(Rules, Rule26AFailedJobIsRetriedRequeuedOrRelocatedABoundedNumberOfTimes) {
  set_policy("jobs: {retries: 3}\ncordon_at_once: false");
  fault("n5", "xid-79");
  for (const auto& [attempt, placement] :
       std::vector<std::pair<std::string, Strings>>{{"1", {"n0", "n1"}},
                                                    {"1", {"n0", "n1"}},
                                                    {"2", {"n1", "n2"}},
                                                    {"3", {"n4", "n5"}},
                                                    {"4", {"n6"}}}) {
    tell(JobFailed{kCluster, {"j", attempt, placement, "exit 1", false, now_ms}});
    run_tasks();
  }
  EXPECT_THAT(log, ElementsAre("retry j off []", "retry j off [n1]", "retry j off [n1, n5]"));
  EXPECT_THAT(said("job.retried"),
              ElementsAre(HasSubstr("; retry"), HasSubstr("; relocate"), HasSubstr("; requeue")));
  EXPECT_EQ(repairs.size(), 1);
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

TEST_F(Rules, OnBareMetalANewBootMendsItsHostsEventAndAMigrateKeepsTheNodeOut) {
  tell(Configured{kCluster, provider_traits = {}});
  set_policy(kAllAutomatic);
  hosts["n0"] = {};
  tell(NodePlaced{kCluster, "n0", "admin", "n0"});
  const auto host_says = [&] {
    tell(Reported{"", report_of("n0").report});
    run_tasks();
  };
  strike("n0", "xfs-shutdown").is_condition = false;
  host_says();
  host_says();
  EXPECT_EQ(standing(1), "reprovision done");
  EXPECT_THAT(engine->state().hosts.at("n0").chart.alerts, IsEmpty());
  now_ms += kHourMs;
  strike("n0", "xid-79");
  host_says();
  show("n0");
  EXPECT_THAT(log, Contains("validate n0"));
  EXPECT_TRUE(nodes["n0"].view.is_cordoned);
  tell(NodePlaced{kCluster, "n0", "admin", "n0"});
  run_tasks();
  EXPECT_FALSE(nodes["n0"].view.is_cordoned);
}

TEST_F(Rules, ASpareIsKeptFromOthersAndGivenBackIfItFallsSick) {
  refuses_eviction = nodes["n0"].has_job = true;
  fault("n0", "xid-79");
  answer(1, Answer::approve, Remedy::none, true);
  EXPECT_THROW(tell(ValidationAsked{"", true, {.host = "s0"}}), Refusal);
  EXPECT_THROW(tell(NodePlaced{kCluster, "n1", "admin", "s0"}), Refusal);
  host_reports("s0", {{.fault = "machine-check"}}, {});
  refuses_eviction = false;
  pass(2);
  EXPECT_THAT(log, testing::IsSupersetOf({"give back s0", "migrate n0 to s1"}));
}

TEST_F(Rules, ASharedHostIsValidatedOnceItsLastNodeLeavesAndNoTenantClearsItsAlert) {
  tell(NodePlaced{kCluster, "n1", "admin", "h0"});
  fault("n0", "xid-79");
  answer(1);
  EXPECT_THAT(validations, IsEmpty());
  host_reports("h0", {{.fault = "machine-check"}}, {});
  EXPECT_THROW(tell(AlertCleared{kCluster, "n1", "tenant", "machine-check", "", false}), Refusal);
  tell(NodePlaced{kCluster, "n1", "admin"});
  run_tasks();
  EXPECT_THAT(validations.at(0).faults, ElementsAre("xid-79"));
  EXPECT_THAT(validations.at(0).left_nodes, ElementsAre("n0"));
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
