#include "orchestrator/validation/settlement.hpp"

#include "harness/drive_admission.hpp"
#include "health/catalog.hpp"
#include "orchestrator/testing.hpp"
#include "orchestrator/validation/conclusion.hpp"
#include "orchestrator/validation/guest_watch.hpp"
#include "orchestrator/validation/launch.hpp"

namespace requal {
namespace {

class Settling : public testing::Test {
 protected:
  // Applies a verdict as the store would, and returns the host's new state.
  std::string apply(const Judgement& judgement) {
    order.job.header.id += "+";
    Settlement settlement = settle(standing, order, judgement, 1);
    standing.host = settlement.host;
    reason = settlement.reason;
    if (settlement.ticket) {
      settlement.ticket->id = settlement.ticket->id == 0 ? ++tickets_filed : settlement.ticket->id;
      standing.newest_ticket = settlement.ticket;
    }
    return name_of(standing.host.state);
  }
  std::string pass() {
    return apply({.verdict = Verdict::pass, .outcomes = {{"verify", "nvme1"}}});
  }
  std::string fail(const std::string& serial, const std::string& check = "verify") {
    const Part drive{
        .kind = PartKind::drive, .name = "nvme1", .serial = serial, .position = "slot"};
    return apply({.verdict = Verdict::fail,
                  .findings = {finding_on(drive, Verdict::fail, check, "io-error", "bad"),
                               finding_on({}, Verdict::inconclusive, "other", "no-work", "x")}});
  }
  [[nodiscard]] Ticket ticket() const { return must(standing.newest_ticket); }
  void close_ticket() {
    Ticket closed = ticket();
    closed.state = TicketState::closed;
    standing.newest_ticket = closed;
    standing.host.state = HostState::unverified;
  }

  HostStanding standing{.host = {.name = "a b"}};
  Order order{.job = {.header = {.parts = {{.kind = PartKind::drive, .name = "nvme1"}}},
                      .checks = {{.name = "verify", .settings = {{"duration", 5}}}}},
              .command = {"requal", "qualify", "a b"}};
  std::string reason;
  int tickets_filed = 0;
};

TEST_F(Settling, OnlyTheRequiredPlanWithNoHoldFreesAHost) {
  order.short_of_required = {"ib-port"};
  EXPECT_EQ(pass(), "unverified");
  order.short_of_required.clear();
  standing.held = true;
  EXPECT_EQ(pass(), "unverified");
  standing.held = false;
  EXPECT_EQ(pass(), "available");
}

TEST_F(Settling, AFaultThatOnlyTheLogShowedIsOwedByTheChecksThatHadRun) {
  const Part& drive = order.job.header.parts.at(0);
  apply({.verdict = Verdict::fail,
         .findings = {finding_on(drive, Verdict::fail, "health", "pcie-fatal-error", "bad")},
         .outcomes = {{"verify", "nvme1", Verdict::pass, 5}, {"later", "nvme1"}}});
  EXPECT_EQ(ticket().reproduce, "requal qualify 'a b' --only=verify");
  close_ticket();
  order.job.checks.at(0).settings["duration"] = 1;
  EXPECT_EQ(pass(), "unverified");
  order.job.checks.at(0).settings["duration"] = 5;
  EXPECT_EQ(pass(), "available");
}

TEST_F(Settling, AFaultAfterASoakIsShownGoneOnlyAfterASoakAsLong) {
  order.job.checks = {{.name = "soak-verify", .in_soak = true, .settings = {{"duration", 7200}}},
                      {.name = "after-verify", .settings = {{"duration", 5}}}};
  const Judgement passed{.verdict = Verdict::pass, .outcomes = {{"after-verify", "nvme1"}}};
  fail("S1", "after-verify");
  close_ticket();
  order.job.checks.at(0).settings["duration"] = 60;
  EXPECT_EQ(apply(passed), "unverified");
  EXPECT_THAT(reason, HasSubstr("--only after-verify --duration 7200s"));
  order.job.checks.at(0).settings["duration"] = 7200;
  EXPECT_EQ(apply(passed), "available");
}

TEST_F(Settling, FaultsAroundOneSoakAreShownGoneByOneSoak) {
  order.job.checks = {{.name = "verify", .settings = {{"duration", 5}}},
                      {.name = "soak-verify", .in_soak = true, .settings = {{"duration", 7200}}},
                      {.name = "after-verify"},
                      {.name = "after-speed"}};
  Judgement failed{.verdict = Verdict::fail};
  for (const char* check : {"soak-verify", "verify", "after-verify", "after-speed"}) {
    failed.findings.push_back(finding_on({.kind = PartKind::drive, .name = "nvme1"}, Verdict::fail,
                                         check, "io-error", "bad"));
  }
  apply(failed);
  close_ticket();
  EXPECT_EQ(pass(), "unverified");
  EXPECT_THAT(reason, HasSubstr("--only soak-verify --only after-speed --duration 7200s"));
  EXPECT_EQ(standing.host.owed.size(), 2);
}

TEST_F(Settling, AFaultOfTheHostUnderALoadOfOtherPartsIsShownGoneByThatLoad) {
  apply(
      {.verdict = Verdict::fail,
       .findings = {finding_on({.name = kHostPart}, Verdict::fail, "verify", "power-brake", "x")}});
  close_ticket();
  EXPECT_EQ(pass(), "available");
}

TEST_F(Settling, ALimitOnARatePaysForAFailureUnderALimitOnTheCount) {
  std::vector<Limit>& limits = order.job.header.criteria.limits;
  limits = {{.check = "verify", .figure = "ecc_corrected"}};
  apply({.verdict = Verdict::fail,
         .findings = {finding_on(order.job.header.parts.at(0), Verdict::fail, "verify",
                                 "limit-ecc_corrected", "x")}});
  close_ticket();
  limits.at(0).figure = "other";
  EXPECT_EQ(pass(), "unverified");
  limits.at(0).figure = "ecc_corrected_rate";
  EXPECT_EQ(pass(), "available");
}

TEST_F(Settling, InconclusiveRollsBackUnlessTheHostIsSuspect) {
  for (const HostState state :
       {HostState::unverified, HostState::available, HostState::quarantined}) {
    standing.host.state = state;
    EXPECT_EQ(apply({}), name_of(state));
    EXPECT_EQ(apply({.host_is_suspect = true}),
              state == HostState::quarantined ? "quarantined" : "unverified");
  }
  EXPECT_EQ(tickets_filed, 0);
}

TEST_F(Settling, FaultsGatherInTheOneOpenTicket) {
  EXPECT_EQ(fail("S1"), "quarantined");
  fail("S1");
  fail("S2");
  EXPECT_EQ(tickets_filed, 1);
  ASSERT_EQ(ticket().faults.size(), 2);
  EXPECT_EQ(ticket().faults[0].times_seen, 2);
  EXPECT_EQ(ticket().reproduce, "requal qualify 'a b' --only=verify");
  EXPECT_EQ(pass(), "quarantined");
}

TEST_F(Settling, AnUnrepairedPartOpensItsTicketAgainAndANewPartGetsItsOwn) {
  fail("S1");
  close_ticket();
  fail("S1");
  EXPECT_EQ(tickets_filed, 1);
  EXPECT_EQ(ticket().state, TicketState::open);
  close_ticket();
  fail("S2");
  EXPECT_EQ(tickets_filed, 2);
}

TEST_F(Settling, AFaultAfterAProvenRepairIsANewOne) {
  fail("S1");
  close_ticket();
  EXPECT_EQ(pass(), "available");
  fail("S1");
  EXPECT_EQ(tickets_filed, 2);
}

TEST_F(Settling, ADegradationBlocksNoReleaseAndBecomesAnOutageIfItsHostFails) {
  standing.newest_ticket = Ticket{.id = 7, .course = {.impact = Impact::degradation}};
  EXPECT_EQ(pass(), "available");
  EXPECT_FALSE(ticket().repair_proven);
  EXPECT_EQ(fail("S1"), "quarantined");
  EXPECT_EQ(ticket().id, 7);
  EXPECT_EQ(ticket().course.impact, Impact::outage);
}

TEST_F(Settling, AVoidedTicketNeverOpensAgain) {
  fail("S1");
  close_ticket();
  Ticket voided = ticket();
  voided.course.resolution = Resolution::voided;
  standing.newest_ticket = voided;
  fail("S1");
  EXPECT_EQ(tickets_filed, 2);
}

TEST_F(Settling, OnlyTheSameCheckOnTheSameKindOfPartPaysTheDebt) {
  order.job.checks[0].built_in = false;
  order.job.checks[0].command = {"diag"};
  fail("S1");
  close_ticket();
  EXPECT_EQ(apply({.verdict = Verdict::pass}), "unverified");  // it had no part to run on
  order.job.checks[0].command = {"true"};
  EXPECT_EQ(pass(), "unverified");
  order.job.checks[0].command = {"diag"};
  EXPECT_EQ(pass(), "available");
}

TEST_F(Settling, AnotherPartsQuickFailureCancelsNoLongDebt) {
  order.job.checks[0].settings["duration"] = 3600;
  fail("S1");
  order.job.checks[0].settings["duration"] = 5;
  fail("S2");
  close_ticket();
  EXPECT_EQ(pass(), "unverified");
}

TEST_F(Settling, ACheckThatFailedMustPassAsLongAfterTheRepair) {
  const Order usual = order;
  order.job.checks[0].settings["duration"] = 3600;
  const Order burn_in = order;
  fail("S1");
  pass();  // before the repair, this proves nothing
  close_ticket();
  order = usual;
  EXPECT_EQ(pass(), "unverified");
  EXPECT_THAT(reason, HasSubstr("--only verify --duration 3600s"));
  order = burn_in;
  EXPECT_EQ(pass(), "available");
}

TEST_F(Settling, ASecondFatalFaultGetsATicketEvenAfterAPassAndOwesNoCheck) {
  order.repeat_faults = {finding_on({.kind = PartKind::gpu, .name = "gpu3", .serial = "G3"},
                                    Verdict::fail, "health", "xid-79", "again")};
  EXPECT_EQ(pass(), "quarantined");
  EXPECT_THAT(ticket().title, AllOf(HasSubstr("G3"), HasSubstr("again")));
  EXPECT_THAT(standing.host.owed, IsEmpty());
  fail("S1");
  EXPECT_EQ(ticket().faults.size(), 2);
  EXPECT_EQ(standing.host.owed.size(), 1);
}

TEST_F(Settling, NoRunFreesAHostUntilEveryDriveIsErased) {
  const Outcome erased{kEraseCheck, "nvme1", Verdict::pass};
  owe_erasure(standing.host, "revalidate");
  standing.host.state = HostState::available;
  EXPECT_EQ(apply({}), "unverified") << "it was vacated during a run that does not erase";
  order.erases_drives = true;
  EXPECT_EQ(pass(), "unverified");
  EXPECT_THAT(reason, HasSubstr("--only storage-erase"));
  apply({.findings = {{.kind = PartKind::drive, .code = "part-missing"}}, .outcomes = {erased}});
  EXPECT_TRUE(owes_erasure(standing.host)) << "a drive is missing, and may come back";
  apply(
      {.findings = {{.check = kInventoryCheck, .kind = PartKind::drive, .code = "low-pcie-width"}},
       .outcomes = {erased}});
  EXPECT_FALSE(owes_erasure(standing.host)) << "whatever became of the other checks";
}

TEST_F(Settling, ATenantsDriveThatTheProfileLeavesOutKeepsTheHostOut) {
  order.erases_drives = true;
  order.job.header.criteria.profile = "of no drives";
  standing.host.last_seen = {{.kind = PartKind::drive, .name = "nvme1", .serial = "S"}};
  standing.host.drives = {{"S", "", DriveData::disposable}};
  EXPECT_EQ(pass(), "unverified");
  EXPECT_THAT(reason, HasSubstr("a tenant had nvme1 (serial S)"));
  standing.host.drives.clear();
  Part formatted = standing.host.last_seen.at(0);
  formatted.contents = "xfs";
  remember_parts(standing.host, {formatted});
  EXPECT_EQ(pass(), "unverified") << "no run has had it, but it was blank before the tenant";
  note_erasure_waived(standing.host);
  EXPECT_EQ(pass(), "available");
}

TEST_F(Settling, AHostThatIsFreedWithNoPeerOwesTheCableCheck) {
  order.job.header.in_vm = true;
  EXPECT_EQ(pass(), "available");
  order.lacks_peer = true;
  pass();
  EXPECT_FALSE(standing.host.owes_cable_check) << "it was in the pool already";
  standing.host.state = HostState::unverified;
  EXPECT_EQ(pass(), "available");
  EXPECT_TRUE(standing.host.owes_cable_check);
}

TEST(DriveHistory, FollowsWhatEachRunSawAndDid) {
  Host host;
  JudgedRun run{
      .record = {.header = {.parts = {{.kind = PartKind::drive, .name = "d", .serial = "S"}}}}};
  Part& drive = run.record.header.parts.at(0);
  const auto after_run = [&] {
    remember_run(host, run, 1);
    return data_on(host, drive);
  };
  EXPECT_EQ(after_run(), std::nullopt);
  run.record.attempts = {{.check = kDriveAccessCheck, .scope = {.parts = {"d"}}}};
  EXPECT_EQ(after_run(), DriveData::tests) << "though it was aborted before it counted its writes";
  run.record.attempts.clear();
  drive.contents = "xfs";
  EXPECT_EQ(after_run(), std::nullopt) << "or the next tenant's leaving would have that erased";
  record_data(host, drive, DriveData::disposable);
  EXPECT_EQ(after_run(), DriveData::disposable);
  run.judgement.outcomes = {{kEraseCheck, "d", Verdict::pass}};
  EXPECT_EQ(after_run(), DriveData::tests);
}

using Unsettling = ProgramTest;

TEST_F(Unsettling, ThreeInconclusiveRunsListAHostUntilItHasAVerdict) {
  lab::bring_up(site, 1, false);
  int runs = 0;
  const auto is_listed_after = [&](Verdict verdict, const std::string& abort_reason = "") {
    Store opened = store();
    Transaction transaction = opened.write();
    requal::Run run{.id = std::to_string(++runs),
                    .journal = {.hosts = {{.name = "lab-1"}}, .abort_reason = abort_reason}};
    transaction.save_run(run);
    conclude_run(transaction, run, {},
                 {.judgement = {.verdict = verdict, .findings = {{.summary = "it is locked"}}}});
    transaction.commit();
    return contains(ok({"host", "list"}).dump(), "needs a person");
  };
  EXPECT_FALSE(is_listed_after(Verdict::inconclusive));
  EXPECT_FALSE(is_listed_after(Verdict::inconclusive));
  EXPECT_FALSE(is_listed_after(Verdict::inconclusive, kInterrupted));
  EXPECT_TRUE(is_listed_after(Verdict::inconclusive));
  EXPECT_THAT(ok({"host", "show", "lab-1"}).dump(), HasSubstr("it is locked"));
  EXPECT_FALSE(is_listed_after(Verdict::pass));
}

using ExtraChecks = ProgramTest;

TEST_F(ExtraChecks, TheFaultAddsAndLengthensChecksAndThePlanStillCounts) {
  ok({"host", "add", "h", "--profile", "hgx-h100"});
  lab::bring_up(site, 1, false);
  const health::FaultCatalog faults;
  // -1 for a check that the run lacks.
  const auto seconds_of = [&](const std::string& name, const std::string& host,
                              const std::string& fault) {
    const Order order =
        prepare(site, {.host = host, .extra_checks = faults.find(fault).checks}, {}).order;
    EXPECT_THAT(order.short_of_required, IsEmpty());
    const auto check = std::ranges::find(order.job.checks, name, &CheckJob::name);
    return check != order.job.checks.end() ? check->duration_s() : -1;
  };
  EXPECT_EQ(seconds_of("gpu-memory", "h", "xid-48"), 4 * seconds_of("gpu-memory", "h", ""));
  EXPECT_EQ(seconds_of("gpu-power", "h", ""), -1);
  EXPECT_GT(seconds_of("gpu-power", "h", "xid-79"), 0);
  EXPECT_EQ(seconds_of("gpu-power", "lab-1", "xid-79"), -1);
  EXPECT_EQ(seconds_of("ib-bandwidth", "lab-1", "rail-down"), 8);
  EXPECT_EQ(seconds_of(kEraseCheck, "lab-1", ""), -1);
  ok({"host", "vacate", "lab-1"});
  EXPECT_EQ(seconds_of(kEraseCheck, "lab-1", ""), 0);
  const Strings built_in = check_names(read_catalog(site.programs_dir));
  for (const auto& [name, fault] : faults.entries()) {
    EXPECT_THAT(fault.checks, testing::IsSubsetOf(built_in)) << name;
  }
  EXPECT_THROW(prepare(site, {.host = "h", .extra_checks = {"gpu-memroy"}}, {}), InputError);
}

}  // namespace
}  // namespace requal
