// Which hosts get a turn, and what comes of it.
#include "orchestrator/fleet/campaigns/pins.hpp"
#include "orchestrator/fleet/campaigns/testing.hpp"
#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::campaigns {
namespace {

using testing::Pair;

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
  EXPECT_EQ(request(id, "h4").choices.peers.size(), 1);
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
  end(must(book.member(id, "h2")), {TurnResult::Kind::set_back});
  EXPECT_THAT(step(), ElementsAre("h1"));
  end_run(id, run, Verdict::pass);
  step();
  EXPECT_THAT(must(shown(txn, id).digest).not_reached, ElementsAre(Pair("the window closed", 4)));
}

TEST_F(Campaigns, AHostThatAShortPlanTookFromThePoolGetsItsWholePlanAndThenTheShortOne) {
  needs.pool_plan = {.steps_power = true, .lacks_own_checks = true};
  const int64_t id = begin({.hosts = "h1", .plan = "quick", .only = {"mine"}});
  step();
  end_run(id, open_run(id, "h1"), Verdict::inconclusive, "crashed");
  ASSERT_EQ(txn.host("h1").state, HostState::unverified);
  now_ms += 30'000;
  ASSERT_THAT(step(), ElementsAre("h1"));
  EXPECT_EQ(request(id, "h1").choices.plan, "");
  EXPECT_TRUE(must(book.member(id, "h1")).steps_power);
  judge(id, {"h1"}, Verdict::pass);
  EXPECT_EQ(txn.host("h1").state, HostState::available);
  ASSERT_THAT(step(), ElementsAre("h1"));
  EXPECT_EQ(request(id, "h1").choices.plan, "quick");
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
      end(turn, {.verdict = is_sound ? Verdict::pass : Verdict::inconclusive, .peer = peer});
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

TEST_F(Campaigns, LeaveAHostToItsOwnValidation) {
  queue::enqueue(txn, {.host = "h2"});
  const int64_t id = begin({.reserve = 0});
  EXPECT_THAT(step(), ElementsAre("h1", "h3", "h4", "h5"));
  EXPECT_EQ(must(book.member(id, "h2")).reason, "it has a validation of its own");
  EXPECT_EQ(QueueBook(txn).open_count(), 5);
}

TEST_F(Campaigns, ATurnFromBeforeTheQueueIsTakenUpOnceWithItsKeyAndRun) {
  const int64_t id = begin({.hosts = "h1"});
  step();
  const requal::Run run = open_run(id, "h1");
  QueueBook(txn).remove(request(id, "h1").id);
  step();
  step();
  ASSERT_EQ(QueueBook(txn).open_count(), 1);
  const ValidationRequest taken = request(id, "h1");
  EXPECT_EQ(taken.state, RequestState::running);
  EXPECT_EQ(taken.run, run.id);
  EXPECT_EQ(taken.since_ms, now_ms);
  EXPECT_EQ(taken.key, "c1-" + content_id("h1 " + std::to_string(now_ms)) + "-1");
}

}  // namespace
}  // namespace requal::campaigns
