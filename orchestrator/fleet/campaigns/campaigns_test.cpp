// Campaigns on a real store. No VM is booted.
#include "orchestrator/fleet/campaigns/control.hpp"
#include "orchestrator/fleet/campaigns/pins.hpp"
#include "orchestrator/fleet/campaigns/progress.hpp"
#include "orchestrator/fleet/campaigns/turns.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/fleet/ticket_closing.hpp"
#include "orchestrator/remediation/repair.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/ticket_records.hpp"
#include "orchestrator/validation/conclusion.hpp"
#include "orchestrator/validation/ticketing.hpp"

namespace requal::campaigns {
namespace {

using testing::Pair;

// The test stands where the server's threads and the VMs would.
class Campaigns : public testing::Test, public Scratch {
 protected:
  Campaigns() { add_hosts(5); }

  void add_hosts(int count) {
    for (int number = 1; number <= count; ++number) {
      const std::string name = "h" + std::to_string(number);
      txn.save_host({.name = name,
                     .uri = "qemu+ssh://" + name + ".invalid/system",
                     .state = HostState::available});
    }
  }
  int64_t begin(CampaignSpec spec) {
    spec.pool = "default";
    return start_campaign(txn, spec, now_ms).id;
  }
  // Returns the hosts whose turn it is.
  Strings step() {
    txn.act_as("requal");
    while (advance(
        txn, {engine, [&](const Campaign&, const HostSlot&) { return &needs; }, 16, now_ms})) {
    }
    Strings hosts;
    std::ranges::transform(book.running(), std::back_inserter(hosts), &Member::host);
    std::ranges::sort(hosts);
    return hosts;
  }
  requal::Run open_run(int64_t id, const std::string& host, const std::string& peer = "") {
    txn.act_as(must(book.find(id)).actor());
    Order order{.job = {.header = {.id = new_run_id(), .host = host, .peer = peer}},
                .campaign = id,
                .ticket_wait_ms = 600'000 + now_ms - unix_now_ms()};  // by the test's clock
    if (needs.pool_plan && !request(id, host).choices.only.empty()) {
      order.short_of_required = {"memory"};
    }
    EXPECT_TRUE(admit(txn, must(book.member(id, host)), order.job.header, now_ms));
    requal::Run run{.id = order.job.header.id, .order = encode(order), .started_ms = unix_now_ms()};
    for (const std::string& name : peer.empty() ? Strings{host} : Strings{host, peer}) {
      run.journal.hosts.push_back({name, txn.host(name).state});
    }
    txn.save_run(run);
    return run;
  }
  void end_run(int64_t id, requal::Run run, Verdict verdict, const std::string& code = "io-error") {
    const auto order = decode<Order>(run.order);
    JudgedRun judged{{order.job.header}, {verdict}};
    if (verdict != Verdict::pass) {
      judged.judgement.findings = {finding_on({.kind = PartKind::drive, .name = "nvme0"}, verdict,
                                              "storage-verify", code, "it broke")};
    }
    judged.judgement.host_is_suspect = code == "crashed";
    const Conclusion conclusion = conclude_run(txn, run, order, judged);
    txn.save_run(run);
    end_turn(txn, must(book.member(id, order.job.header.host)),
             result_of(txn, {.run = judged,
                             .host_state = conclusion.host_state,
                             .ticket = conclusion.ticket,
                             .was_aborted = !txn.abort_request(run.id).empty(),
                             .peer_failures = peer_failures}),
             now_ms);
  }
  QualifyRequest request(int64_t id, const std::string& host) {
    return request_for(must(book.find(id)), must(book.member(id, host)), needs);
  }
  // The host passes, and its peer is given back as the driver gives back one that showed a fault.
  void pass_with_a_broken_peer(int64_t id, const std::string& host, const std::string& peer) {
    const requal::Run run = open_run(id, host, peer);
    Host broken = txn.host(peer);
    set_state(txn, broken, HostState::unverified, "it failed as a peer");
    peer_failures = {"health"};
    end_run(id, run, Verdict::pass);
    peer_failures.clear();
  }
  Strings withheld() {
    Strings hosts;
    for (const Ticket& ticket : txn.tickets()) {
      if (is_withheld(ticket, now_ms)) {
        hosts.push_back(ticket.host);
      }
    }
    std::ranges::sort(hosts);
    return hosts;
  }
  void judge(int64_t id, const Strings& hosts, Verdict verdict) {
    for (const std::string& host : hosts) {
      end_run(id, open_run(id, host), verdict);
    }
  }
  void put(const std::string& name, HostState state) {
    txn.act_as("ann");
    Host host = txn.host(name);
    set_state(txn, host, state, "by hand");
  }
  std::string standing(int64_t id) {
    const Campaign campaign = shown(txn, id);
    return name_of(campaign.state) + ": " + summary_of(must(campaign.digest).counts);
  }
  std::string events() {
    Strings lines;
    for (const remediation::Event& note : txn.events({})) {
      lines.push_back(note.type + " " + note.text);
    }
    return join(lines, "\n");
  }

  Store store{path(), "ann"};
  Transaction txn = store.write();
  CampaignBook book{txn};
  remediation::State engine;
  Needs needs;
  Strings peer_failures;
  int64_t now_ms = unix_now_ms();
};

TEST_F(Campaigns, TakeIdleHostsOnlyAndEndWithADigestOfWhatChanged) {
  const int64_t first = begin({.reserve = 0});
  put("h1", HostState::allocated);
  engine.hosts["h2"].nodes = {"c/worker"};
  ASSERT_THAT(step(), ElementsAre("h3", "h4", "h5"));
  EXPECT_THAT(refusal([&] { begin({}); }), HasSubstr("campaign 1 does the same"));
  judge(first, {"h3", "h4", "h5"}, Verdict::pass);
  step();
  EXPECT_EQ(standing(first), "finished: 3 passed, 0 failed, 0 marginal, 2 not reached");
  EXPECT_THAT(must(shown(txn, first).digest).not_reached,
              ElementsAre(Pair("a node is placed on it", 1), Pair("it is allocated", 1)));

  engine.hosts["h5"].chart.alerts = {{.severity = health::Severity::warning}};
  engine.hosts.erase("h2");
  const int64_t second = begin({.per_pool = 1});
  for (const char* host : {"h2", "h5", "h3", "h4"}) {
    ASSERT_THAT(step(), ElementsAre(host));
    judge(second, {host}, std::string(host) == "h4" ? Verdict::fail : Verdict::pass);
  }
  step();
  const Digest digest = must(shown(txn, second).digest);
  ASSERT_EQ(digest.changed.size(), 1);
  EXPECT_EQ(digest.changed[0].host, "h4");
  EXPECT_EQ(digest.changed[0].ticket, 1);
  EXPECT_THAT(events(), HasSubstr("campaign.finished campaign 2, over pool default: 3 passed, 1 "
                                  "failed, 0 marginal, 1 not reached; 1 changed since campaign 1"));
}

TEST_F(Campaigns, TakeAHostThatOwesItsCableCheckFirstAndWithAPeer) {
  Host host = txn.host("h4");
  host.owes_cable_check = true;
  txn.save_host(host);
  needs.peer_checks = {"ib-peer"};
  const int64_t id = begin({.per_pool = 2});
  EXPECT_THAT(step(), ElementsAre("h4"));
  EXPECT_EQ(request(id, "h4").peers.size(), 1);
}

TEST_F(Campaigns, LeaveOutAHostWithNoUri) {
  txn.save_host({.name = "h2", .state = HostState::available});
  const int64_t id = begin({.reserve = 0});
  EXPECT_THAT(step(), ElementsAre("h1", "h3", "h4", "h5"));
  EXPECT_THAT(must(book.member(id, "h2")).reason, HasSubstr("no libvirt URI"));
}

TEST_F(Campaigns, StartNothingPastTheWindowAndLetWhatIsUnderWayFinish) {
  const int64_t id = begin({.window_s = 60, .per_pool = 2});
  ASSERT_THAT(step(), ElementsAre("h1", "h2"));
  const requal::Run run = open_run(id, "h1");
  now_ms += 60'000;
  EXPECT_THAT(refusal([&] { open_run(id, "h2"); }), HasSubstr("starts no run"));
  end_turn(txn, must(book.member(id, "h2")), {TurnResult::Kind::set_back}, now_ms);
  EXPECT_THAT(step(), ElementsAre("h1"));
  end_run(id, run, Verdict::pass);
  step();
  EXPECT_THAT(must(shown(txn, id).digest).not_reached, ElementsAre(Pair("the window closed", 4)));
}

TEST_F(Campaigns, ABreakerWithholdsTicketsUntilAPersonResumes) {
  const int64_t id = begin({.window_s = 60});
  ASSERT_EQ(step().size(), 4);
  const requal::Run late = open_run(id, "h4");
  judge(id, {"h1", "h2", "h3"}, Verdict::fail);
  end_run(id, late, Verdict::fail);
  now_ms += 30 * kDayMs;
  EXPECT_THAT(step(), IsEmpty());
  EXPECT_EQ(standing(id), "paused: 0 passed, 4 failed, 0 marginal, 0 not reached, 1 waiting");
  EXPECT_THAT(events(), HasSubstr("3 hosts failed with io-error in storage-verify"));
  for (const Ticket& ticket : txn.tickets()) {
    EXPECT_GT(ticket.course.withheld_until_ms, now_ms) << ticket.host;
  }
  steer(txn, id, Verb::resume, "", now_ms);
  for (const Ticket& ticket : txn.tickets()) {
    EXPECT_EQ(ticket.course.withheld_until_ms, now_ms) << ticket.host;
  }
}

TEST_F(Campaigns, FailuresThatComeSlowerThanTheWindowStillFileNothing) {
  const int64_t id = begin({.per_pool = 1});
  Strings failed;
  for (const char* host : {"h1", "h2", "h3"}) {
    ASSERT_THAT(step(), ElementsAre(host));
    now_ms += 4 * kHourMs;
    EXPECT_EQ(withheld(), failed);
    judge(id, {host}, Verdict::fail);
    failed.emplace_back(host);
  }
  EXPECT_TRUE(shown(txn, id).breaker_is_open);
  now_ms += 30 * kDayMs;
  EXPECT_EQ(withheld(), failed);
}

TEST_F(Campaigns, ALoneFaultsTicketWaitsOnlyForTheNextResultOrTheEndOrItsBound) {
  const int64_t id = begin({.per_pool = 1, .reserve = 0});
  const auto take_turn = [&](Verdict verdict) {
    judge(id, step(), verdict);
    now_ms += 660'000;
  };
  take_turn(Verdict::fail);
  EXPECT_THAT(withheld(), ElementsAre("h1"));
  take_turn(Verdict::pass);
  EXPECT_THAT(withheld(), IsEmpty());
  take_turn(Verdict::fail);
  EXPECT_THAT(withheld(), ElementsAre("h3"));
  now_ms += kHourMs;
  EXPECT_THAT(withheld(), IsEmpty());
  take_turn(Verdict::pass);
  take_turn(Verdict::fail);
  EXPECT_THAT(withheld(), ElementsAre("h5"));
  step();
  EXPECT_THAT(withheld(), IsEmpty());
}

TEST_F(Campaigns, ATicketThatOpensAgainIsWithheldAndVoidingClosesItAsItWas) {
  const int64_t first = begin({.hosts = "h1"});
  judge(first, step(), Verdict::fail);
  step();
  txn.act_as("ann");
  close_ticket(txn, 1, "new drive", {Resolution::replaced});
  const Ticket repaired = txn.ticket(1);
  now_ms = unix_now_ms() + 1;  // past the run that failed
  const int64_t second = begin({.hosts = "h1"});
  judge(second, step(), Verdict::fail);
  ASSERT_EQ(txn.tickets().size(), 1);
  EXPECT_THAT(withheld(), ElementsAre("h1"));

  steer(txn, second, Verb::undo, "bad image", now_ms);
  const Ticket ticket = txn.ticket(1);
  EXPECT_EQ(txn.host("h1").state, HostState::unverified);
  EXPECT_TRUE(awaits_proof(ticket));
  EXPECT_EQ(ticket.note, "new drive");
  EXPECT_EQ(encode(ticket.course), encode(repaired.course));
  EXPECT_EQ(encode(ticket.faults), encode(repaired.faults));
  EXPECT_THAT(events() + encode(TicketBook(txn).tending(1).unsaid), Not(HasSubstr("reopened")));
}

TEST_F(Campaigns, AHostThatAShortPlanTookFromThePoolGetsItsWholePlanAndThenTheShortOne) {
  needs.pool_plan = {.steps_power = true, .lacks_own_checks = true};
  const int64_t id = begin({.hosts = "h1", .plan = "quick", .only = {"mine"}});
  step();
  end_run(id, open_run(id, "h1"), Verdict::inconclusive, "crashed");
  ASSERT_EQ(txn.host("h1").state, HostState::unverified);
  now_ms += 30'000;
  ASSERT_THAT(step(), ElementsAre("h1"));
  EXPECT_EQ(request(id, "h1").plan, "");
  EXPECT_TRUE(must(book.member(id, "h1")).steps_power);
  judge(id, {"h1"}, Verdict::pass);
  EXPECT_EQ(txn.host("h1").state, HostState::available);
  ASSERT_THAT(step(), ElementsAre("h1"));
  EXPECT_EQ(request(id, "h1").plan, "quick");
  judge(id, {"h1"}, Verdict::pass);
  step();
  EXPECT_EQ(standing(id), "finished: 1 passed, 0 failed, 0 marginal, 0 not reached");
}

TEST_F(Campaigns, APassThatLeavesItsHostOutOfThePoolIsNotTheLastWord) {
  needs.pool_plan = PoolPlanNeeds();
  const int64_t id = begin({.hosts = "h1", .only = {"mine"}});
  step();
  const requal::Run last = open_run(id, "h1");
  Host host = txn.host("h1");
  set_state(txn, host, HostState::unverified, "an earlier run of the turn crashed");
  end_run(id, last, Verdict::pass);
  ASSERT_THAT(step(), ElementsAre("h1"));
  judge(id, {"h1"}, Verdict::pass);
  EXPECT_EQ(txn.host("h1").state, HostState::available);
  EXPECT_EQ(must(book.member(id, "h1")).state, MemberState::passed);
}

TEST_F(Campaigns, APartnerThatShowsAFaultDoesNotPassWithItsLeader) {
  needs = {.peer_checks = {"ib-peer"}, .pool_plan = PoolPlanNeeds{{"ib-peer"}}};
  put("h1", HostState::unverified);
  put("h2", HostState::unverified);
  const int64_t id = begin({.kind = CampaignKind::fabric, .hosts = "h[1-2]", .reserve = 0});
  ASSERT_THAT(step(), ElementsAre("h1"));
  pass_with_a_broken_peer(id, "h1", "h2");
  ASSERT_THAT(step(), ElementsAre("h2"));
  EXPECT_THAT(request(id, "h2").choices.only, IsEmpty());
  judge(id, {"h2"}, Verdict::fail);
  step();
  EXPECT_EQ(standing(id), "finished: 1 passed, 1 failed, 0 marginal, 0 not reached");
  EXPECT_EQ(must(book.member(id, "h2")).ticket, 1);
}

TEST_F(Campaigns, APeerThatShowsAFaultGetsATurnThoughItHadPassedOrIsOutOfScope) {
  const int64_t id = begin({.hosts = "h[1-3]"});
  ASSERT_EQ(step().size(), 3);
  judge(id, {"h1"}, Verdict::pass);
  pass_with_a_broken_peer(id, "h2", "h1");
  pass_with_a_broken_peer(id, "h3", "h5");
  EXPECT_EQ(must(book.member(id, "h1")).reason, "it failed health as the peer of h2");
  ASSERT_THAT(step(), ElementsAre("h1", "h5"));
  judge(id, {"h1", "h5"}, Verdict::pass);
  step();
  EXPECT_EQ(standing(id), "finished: 4 passed, 0 failed, 0 marginal, 0 not reached");
  EXPECT_EQ(book.idle_count("default", 5, now_ms), 5);
}

TEST_F(Campaigns, VoidingRestoresWhatOnlyTheCampaignHasChanged) {
  put("h3", HostState::unverified);
  put("h4", HostState::unverified);
  const int64_t id = begin({.reserve = 0});
  ASSERT_EQ(step().size(), 5);
  judge(id, {"h3", "h4"}, Verdict::pass);
  judge(id, {"h1", "h2"}, Verdict::fail);
  const requal::Run under_way = open_run(id, "h5");
  put("h4", HostState::allocated);
  waive_check(txn, "h2", "storage-verify", "the drive is gone");
  EXPECT_EQ(steer(txn, id, Verb::undo, "bad image", now_ms).state, CampaignState::voiding);
  EXPECT_THAT(txn.abort_request(under_way.id), HasSubstr("voided"));
  end_run(id, under_way, Verdict::inconclusive);
  step();
  EXPECT_EQ(shown(txn, id).state, CampaignState::voided);
  Strings states;
  for (const Host& host : txn.hosts()) {
    states.push_back(name_of(host.state));
    EXPECT_THAT(host.owed, IsEmpty());
  }
  EXPECT_THAT(states,
              ElementsAre("available", "unverified", "unverified", "allocated", "available"));
  EXPECT_EQ(txn.ticket(1).course.resolution, Resolution::voided);
  EXPECT_EQ(txn.ticket(2).state, TicketState::closed);

  const int64_t next = begin({.reserve = 0});
  step();
  judge(next, {"h1"}, Verdict::fail);
  EXPECT_EQ(must(txn.newest_ticket("h1")).id, 3) << "a voided ticket never opens again";
}

TEST_F(Campaigns, VoidingGoesOnInStepsUntilAllAreRestored) {
  constexpr int kHosts = 250;
  add_hosts(kHosts);
  const Campaign campaign = must(book.find(begin({})));
  txn.act_as(campaign.actor());
  for (Host& host : txn.hosts()) {
    book.touch(campaign, host.name);
    set_state(txn, host, HostState::unverified, "a check crashed");
  }
  EXPECT_EQ(steer(txn, campaign.id, Verb::undo, "", now_ms).state, CampaignState::voiding);
  step();
  EXPECT_EQ(shown(txn, campaign.id).state, CampaignState::voided);
  EXPECT_EQ(book.idle_count("default", kHosts, now_ms), kHosts);
}

TEST_F(Campaigns, CancellingAbortsWhatRunsAndLetsResultsStand) {
  const int64_t id = begin({.per_pool = 2});
  ASSERT_THAT(step(), ElementsAre("h1", "h2"));
  judge(id, {"h1"}, Verdict::fail);
  const requal::Run under_way = open_run(id, "h2");
  EXPECT_EQ(steer(txn, id, Verb::cancel, "", now_ms).state, CampaignState::cancelling);
  EXPECT_THAT(txn.abort_request(under_way.id), HasSubstr("cancelled"));
  end_run(id, under_way, Verdict::inconclusive);
  EXPECT_THAT(step(), IsEmpty());
  EXPECT_EQ(standing(id), "cancelled: 0 passed, 1 failed, 0 marginal, 4 not reached");
  EXPECT_EQ(txn.host("h1").state, HostState::quarantined);
  EXPECT_EQ(txn.ticket(1).state, TicketState::open);
}

TEST_F(Campaigns, TwoHostsWhoseLinkFailsOnlyWithEachOtherAreMarginal) {
  needs.peer_checks = {"ib-peer"};
  const int64_t id = begin({.kind = CampaignKind::fabric, .reserve = 0});
  Strings pairings;
  while (pairings.size() < 10 && !step().empty()) {
    for (const Member& turn : book.running()) {
      const std::string& peer = turn.peers.at(0);
      pairings.push_back(turn.host + "+" + peer);
      const bool is_sound = pairings.back() != "h1+h2";
      end_turn(txn, turn,
               {.verdict = is_sound ? Verdict::pass : Verdict::inconclusive, .peer = peer}, now_ms);
    }
  }
  EXPECT_THAT(pairings, testing::IsSupersetOf({"h1+h2", "h3+h4", "h1+h3"}));
  EXPECT_EQ(standing(id), "finished: 3 passed, 0 failed, 2 marginal, 0 not reached");
  EXPECT_THAT(must(book.member(id, "h2")).reason, HasSubstr("its pairing with h1"));
}

TEST_F(Campaigns, APeerThatATenantNeedsIsGivenBackAndNotTakenAgain) {
  needs.peer_checks = {"ib-peer"};
  const int64_t id = begin({.per_pool = 2, .reserve = 0});
  ASSERT_THAT(step(), ElementsAre("h1"));
  const requal::Run run = open_run(id, "h1", "h2");
  const std::vector<Lease> leases = take_leases(txn, run);
  EXPECT_FALSE(recall_host(txn, "h3", "t"));
  for (int times = 0; times < 2; ++times) {
    EXPECT_EQ(recall_any_host(txn, "t", [](const Host& host) { return host.name != "h1"; }), "h2");
  }
  EXPECT_EQ(recall_any_host(txn, "u", [](const Host& host) { return host.name == "h2"; }),
            std::nullopt);
  for (const Lease& lease : leases) {
    txn.end_lease(lease);
  }
  end_run(id, run, Verdict::inconclusive);
  ASSERT_THAT(step(), ElementsAre("h1"));
  EXPECT_THAT(must(book.member(id, "h1")).peers, ElementsAre("h3"));
  EXPECT_EQ(must(book.member(id, "h2")).reason, "a tenant needs it");
  EXPECT_EQ(allocate_host(txn, "h2", "t").state, HostState::allocated);
}

TEST_F(Campaigns, ARunThatPlacesBlameWaitsForRoomThatNoNewTurnGetsFirst) {
  const int64_t id = begin({.per_pool = 2, .reserve = 0});
  ASSERT_THAT(step(), ElementsAre("h1", "h2"));
  const requal::Run other = open_run(id, "h2");
  const std::vector<Lease> leases = take_leases(txn, other);
  const RunHeader follow_up{.id = "r", .host = "h4", .peer = "h5"};
  EXPECT_FALSE(admit(txn, must(book.member(id, "h1")), follow_up, now_ms));
  txn.end_lease(leases.front());
  end_run(id, other, Verdict::pass);
  EXPECT_THAT(step(), ElementsAre("h1"));
  EXPECT_TRUE(admit(txn, must(book.member(id, "h1")), follow_up, now_ms));
}

TEST_F(Campaigns, AnImageIsPinnedOnlyOnceKnownGoodHostsPassOnIt) {
  put("h1", HostState::unverified);
  const auto try_image = [&](const std::string& image, Verdict last) {
    const int64_t id =
        must(ask_for_pin(txn, trial_for("default", {image}), false, now_ms).trial).id;
    const Strings hosts = step();
    EXPECT_THAT(hosts, AllOf(testing::SizeIs(3), Not(Contains("h1"))));
    judge(id, {hosts.at(0), hosts.at(1)}, Verdict::pass);
    EXPECT_NE(book.pin("default").value_or(ImagePin()).image, image);
    judge(id, {hosts.at(2)}, last);
    step();
    return name_of(shown(txn, id).state) + " " + must(book.pin("default")).image;
  };
  EXPECT_EQ(try_image("good", Verdict::pass), "finished good");
  EXPECT_EQ(try_image("broken", Verdict::inconclusive), "finished good");
  EXPECT_EQ(try_image("wrong", Verdict::fail), "paused good");
  EXPECT_THAT(events(), HasSubstr("image.rejected the image broken is not pinned"));
}

TEST_F(Campaigns, AScheduleRunsOnceHoweverLateAndNeverBesideItsLastCampaign) {
  set_schedule(txn, {"Nightly", "0 1 * * *", "", {.pool = "default"}}, now_ms);
  step();
  EXPECT_THAT(book.open(), IsEmpty());
  for (int times = 0; times < 2; ++times) {
    now_ms += 3 * kDayMs;
    step();
    step();
    EXPECT_EQ(book.list(0, 10).size(), 1);
  }
  EXPECT_THAT(events(), HasSubstr("campaign.skipped schedule nightly: campaign 1 does the same"));
}

TEST_F(Campaigns, MoreHostsThanOneStepTakesAreAllEnrolled) {
  add_hosts(1100);
  const int64_t by_pool = begin({});
  const int64_t by_list = begin({.hosts = "h[1-1050]"});
  EXPECT_EQ(step().size(), 16);
  EXPECT_EQ(shown(txn, by_pool).size, 1100);
  EXPECT_EQ(shown(txn, by_list).size, 1050);
}

}  // namespace
}  // namespace requal::campaigns
