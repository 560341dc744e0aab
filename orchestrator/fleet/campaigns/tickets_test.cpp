// The breaker's hold on a campaign's tickets, and voiding.
#include "orchestrator/fleet/campaigns/testing.hpp"
#include "orchestrator/store/ticket_records.hpp"

namespace requal::campaigns {
namespace {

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
  EXPECT_THAT(shown(txn, id).reason, HasSubstr("4 hosts failed")) << "an open breaker counts on";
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

}  // namespace
}  // namespace requal::campaigns
