// Rule 17: what becomes of a host that a node has left.
#include "orchestrator/remediation/rules_testing.hpp"

namespace requal::remediation {
namespace {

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
  EXPECT_TRUE(vacated.at(0).erases_drives);
  EXPECT_THAT(validations.at(0).repeat_faults, IsEmpty());
  EXPECT_EQ(validations.at(1).repeat_faults.at(0).serial, "1650");
}

TEST_F(Rules, Rule17AnInconclusiveRunIsTriedTwiceMoreAndThenAPersonIsTold) {
  nodes["n0"].host.clear();
  hosts["h0"].verdict = Verdict::inconclusive;
  tell(HostVacated{kCluster, {.host = "h0"}});
  pass(30);
  EXPECT_EQ(validations.size(), 3);
  EXPECT_EQ(said("validation.inconclusive").size(), 1);
  EXPECT_EQ(record_of("n0").host, "");
}

TEST_F(Rules, Rule17AValidationThatMustWaitSaysWhyOnce) {
  nodes["n0"].host.clear();
  tell(HostVacated{kCluster, {.host = "h0"}});
  hosts["h0"].is_held = true;
  pass(30);
  EXPECT_THAT(said("validation.deferred"), ElementsAre(HasSubstr("it is held")));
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
  EXPECT_THAT(vacated.at(0).left_nodes, ElementsAre("n0"));
}

}  // namespace
}  // namespace requal::remediation
