#include "orchestrator/fleet/campaigns/decisions.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/planner.hpp"
#include "orchestrator/validation/queue/decisions.hpp"
#include "platform/calendar.hpp"
#include "platform/testing.hpp"

namespace requal::campaigns {
namespace {

using Kind = TurnResult::Kind;
using enum MemberState;

constexpr int64_t kNow = 20'000 * kDayMs;

// "a1" is in the rack "a".
HostSlot slot(const std::string& name, HostState state = HostState::available) {
  return {name, "p", name.substr(0, 1), "lab", state};
}

struct Plans : testing::Test {
  // Each change as "host", "host+peer" or "host: reason".
  [[nodiscard]] Strings plan(const Strings& names, const Strings& taken = {}) const {
    std::vector<Candidate> line;
    std::vector<Partner> partners;
    for (const std::string& name : names) {
      line.push_back({{.host = name}, slot(name, state), needs});
      partners.push_back({slot(name, state)});
    }
    Budget budget(spec,
                  {{"p", state == HostState::available ? static_cast<int>(names.size()) : 0}});
    for (const std::string& name : taken) {
      budget.take(slot(name, HostState::validating));
    }
    Strings changes;
    for (const Member& it : plan_turns(spec, line, partners, budget, most_turns, kNow)) {
      changes.push_back(it.host + (it.peers.empty() ? "" : "+" + join(it.peers, "+")) +
                        (it.state == running ? "" : ": " + it.reason));
    }
    return changes;
  }

  CampaignSpec spec{.reserve = 0};
  Needs needs;
  HostState state = HostState::available;
  int most_turns = 100;
};

TEST(Line, TheStalestGoFirstAndSuspicionCountsAsStaleness) {
  const auto place = [](int days, const Suspicion& suspicion = {}, int inconclusive_runs = 0,
                        int tickets = 0) {
    return place_in_line({slot("a"), kNow - (days * kDayMs), inconclusive_runs, tickets}, suspicion,
                         kNow);
  };
  EXPECT_LT(place(3), place(2));
  EXPECT_LT(place(20'000), place(300)) << "one that was never judged";
  for (const int64_t suspect : {place(1, {.warnings = 1}), place(1, {.was_marginal = true}),
                                place(1, {}, 1), place(1, {}, 0, 1)}) {
    EXPECT_LT(suspect, place(7));
    EXPECT_GT(suspect, place(9));
  }
  EXPECT_LT(place(1, {.critical_alerts = 1}), place(1, {.warnings = 50}));
}

TEST(Line, AHostThatOwesItsCableCheckGoesBeforeTheStalestSuspect) {
  EXPECT_LT(
      place_in_line({.slot = slot("a"), .judged_ms = kNow, .owes_cable_check = true}, {}, kNow),
      place_in_line({slot("b", HostState::unverified), 0, 9, 9},
                    {.critical_alerts = 9, .warnings = 9, .was_marginal = true}, kNow));
}

TEST(Line, ABusyNodeGoesToItsEndAndGivesWayForAsLongAsAWindowLasts) {
  const CampaignSpec nightly{.cluster = "batch", .window_s = 28'800};
  EXPECT_EQ(after_turn(nightly, {}, {Kind::set_back}, kNow).place, kNow);
  EXPECT_EQ(after_turn(nightly, {}, {Kind::gave_way}, kNow).place, kNow);
  EXPECT_EQ(after_turn(nightly, {}, {Kind::yielded}, kNow).place, 0);
  EXPECT_EQ(after_turn(nightly, {.setbacks = 7}, {Kind::gave_way}, kNow).state, waiting);
  EXPECT_EQ(after_turn({.cluster = "batch"}, {.setbacks = 7}, {Kind::gave_way}, kNow).state,
            not_reached);
}

TEST_F(Plans, KeepWithinTheCapsOfPoolRackAndThreadsCountingOthersRuns) {
  spec.per_pool = 4;
  spec.per_rack = 2;
  const Strings hosts{"a1", "a2", "a3", "b1", "b2", "c1"};
  EXPECT_THAT(plan(hosts), ElementsAre("a1", "a2", "b1", "b2"));
  EXPECT_THAT(plan(hosts, {"b9"}), ElementsAre("a1", "a2", "b1"));
  most_turns = 1;
  EXPECT_THAT(plan(hosts), ElementsAre("a1"));
}

TEST_F(Plans, CapPowerStepsOnlyWhereThePlanHasThem) {
  spec.power_steps = 2;
  EXPECT_EQ(plan({"a1", "b1", "c1"}).size(), 3);
  needs.steps_power = true;
  EXPECT_THAT(plan({"a1", "b1", "c1"}), ElementsAre("a1", "b1"));
}

TEST_F(Plans, KeepTheReserveAndGiveUpOnlyIfNoHostWillComeBack) {
  spec.reserve = 2;
  EXPECT_THAT(plan({"a1", "b1", "c1"}), ElementsAre("a1"));
  EXPECT_THAT(plan({"a1", "b1"}, {"c1"}), IsEmpty());
  EXPECT_THAT(plan({"a1"}), ElementsAre("a1: its pool keeps a reserve of 2"));
  state = HostState::unverified;
  EXPECT_THAT(plan({"a1", "b1"}), ElementsAre("a1", "b1"));
}

TEST_F(Plans, CountPeersInTheCapsAndTheReserve) {
  needs.peer_checks = {"ib-peer"};
  const Strings hosts{"a1", "a2", "b1", "b2"};
  EXPECT_THAT(plan(hosts), ElementsAre("a1+a2", "b1+b2"));
  spec.per_rack = 1;
  EXPECT_THAT(plan(hosts), ElementsAre("a1+b1"));
  spec.per_rack = 4;
  spec.reserve = 1;
  EXPECT_THAT(plan(hosts), ElementsAre("a1+a2")) << "b1 waits for a peer";
  spec.reserve = 3;
  EXPECT_THAT(plan(hosts), ElementsAre("a1")) << "no peer would ever fit";
  state = HostState::unverified;
  EXPECT_THAT(plan(hosts), ElementsAre("a1", "a2", "b1", "b2")) << "none has passed yet";
}

TEST(Peers, AnUnverifiedHostWaitsOnlyForOneLikeItThatHasPassed) {
  const auto turns_beside = [](HostSlot taken) {
    taken.is_leased = true;
    Budget budget({}, {});
    budget.take(taken);
    return plan_turns({},
                      {Candidate{{.host = "a1"}, slot("a1", HostState::unverified), {{"ib-peer"}}}},
                      {}, budget, 1, kNow)
        .size();
  };
  EXPECT_EQ(turns_beside(slot("b1")), 0);
  EXPECT_EQ(turns_beside(slot("b1", HostState::unverified)), 1);
  EXPECT_EQ(turns_beside({"b1", "p", "b", "another profile"}), 1);
}

TEST(FabricRounds, GiveASuspectTwoHostsThatTheReserveLetsRunTogether) {
  const CampaignSpec spec{.kind = CampaignKind::fabric, .reserve = 1};
  const std::vector<Member> turns = plan_turns(
      spec,
      {Candidate{
          {.host = "a1", .failed_with = "a2"}, slot("a1", HostState::unverified), {{"ib-peer"}}}},
      {{slot("a2"), Trust::sound},
       {slot("a3"), Trust::sound},
       {slot("a4", HostState::unverified), Trust::sound}},
      Budget(spec, {{"p", 2}}), 1, kNow);
  EXPECT_THAT(turns.at(0).peers, ElementsAre("a2", "a4"));
}

TEST(Turns, AnInconclusiveHostIsTriedTwiceMoreAndATenantsAbortCostsNoTry) {
  Member member{.host = "a1", .state = running};
  for (int tries = 1; tries <= queue::kMostAttempts; ++tries) {
    member = after_turn({}, member, {Kind::yielded, "a tenant needs a1"}, kNow);
    EXPECT_EQ(member.state, waiting);
    member = after_turn({}, member, {.reason = "no boot"}, kNow);
    EXPECT_EQ(member.state, tries < queue::kMostAttempts ? waiting : inconclusive);
    EXPECT_GT(member.not_before_ms, kNow);
  }
  EXPECT_EQ(after_turn({}, {}, {.verdict = Verdict::pass, .is_marginal = true}, kNow).state,
            marginal);
}

TEST(Turns, APeerThatShowsAFaultEachTimeItServesEndsInconclusive) {
  Member peer{.host = "a1"};
  for (int tries = 1; tries <= queue::kMostAttempts; ++tries) {
    peer.state = passed;
    peer.owes_whole_plan = false;
    peer = after_unfit_service(peer, "it failed health");
    EXPECT_EQ(peer.state, tries < queue::kMostAttempts ? waiting : inconclusive);
  }
}

struct Breakers : testing::Test {
  std::string end(const std::string& host, const std::string& sign, int minute,
                  const std::string& rack = "") {
    return count_towards_breaker(
        campaign, {.host = host}, rack,
        {.verdict = sign.empty() ? Verdict::pass : Verdict::fail, .signs = split(sign, ",")},
        hosts_in, kNow + (minute * kMinuteMs));
  }

  Campaign campaign{.size = 100};
  HostsInRack hosts_in = [](const std::string&) { return 10; };
};

TEST_F(Breakers, OpenForThreeAlikeInTheWindowAndNotForUnlikeOrSpreadOutOnes) {
  for (const auto& [host, sign, minute] : {std::tuple{"a", "x", 0},
                                           {"b", "y", 1},
                                           {"c", "z", 2},
                                           {"d", "x", 3},
                                           {"d", "x", 4},
                                           {"e", "", 5},
                                           {"f", "x", 11}}) {
    EXPECT_EQ(end(host, sign, minute), "") << host;
  }
  EXPECT_THAT(end("g", "y,x", 12), HasSubstr("3 hosts x within 10 min 00 s (d, f, g)"));
}

TEST_F(Breakers, OpenForSlowRunsThatGoWrongInARowOrInOneRack) {
  EXPECT_EQ(end("a", "x", 0), "");
  EXPECT_EQ(end("b", "x", 60), "");
  EXPECT_THAT(end("c", "x", 120), HasSubstr("in a row"));
  campaign.mishaps.clear();
  for (const auto& [host, sign, minute, rack] : {std::tuple{"a", "x", 0, "r1"},
                                                 {"b", "", 1, "r1"},
                                                 {"c", "x", 60, "r1"},
                                                 {"d", "", 61, "r1"},
                                                 {"e", "x", 120, "r2"}}) {
    EXPECT_EQ(end(host, sign, minute, rack), "") << host;
  }
  EXPECT_THAT(end("f", "x", 180, "r1"), HasSubstr("they share the rack r1"));
}

TEST_F(Breakers, NameNoRackThatEveryHostIsIn) {
  hosts_in = [](const std::string&) { return 100; };
  end("a", "x", 0, "r1");
  end("b", "x", 1, "r1");
  EXPECT_THAT(end("c", "x", 2, "r1"), AllOf(HasSubstr("3 hosts"), Not(HasSubstr("r1"))));
}

TEST_F(Breakers, NeedTwoPercentOfALargeCampaignUpToTwentyAndCountNoFurtherTry) {
  for (const auto& [size, needed] : {std::pair{500, 10}, {100'000, 20}}) {
    campaign = {.size = size};
    int hosts = 1;
    for (; end(std::to_string(hosts), "x", 0).empty(); ++hosts) {
      EXPECT_EQ(count_towards_breaker(campaign, {.host = "again", .inconclusive_runs = 1}, "",
                                      {.signs = {"x"}}, hosts_in, kNow),
                "");
    }
    EXPECT_EQ(hosts, needed);
  }
}

TEST(Trials, PassOnlyIfEnoughKnownGoodHostsPassAndNoneDoesNot) {
  const Campaign trial{.spec = {.kind = CampaignKind::image_trial}, .size = 50};
  EXPECT_EQ(trial_turns_left(trial, {{"passed", 1}, {"running", 1}, {"not_reached", 4}}), 1);
  EXPECT_EQ(trial_turns_left(trial, {{"inconclusive", 1}}), 0);
  EXPECT_EQ(why_trial_fails(trial, {{"passed", 2}, {"marginal", 1}}), "");
  EXPECT_THAT(why_trial_fails(trial, {{"passed", 3}, {"inconclusive", 1}}), HasSubstr("1 of 4"));
  EXPECT_THAT(why_trial_fails(trial, {{"passed", 2}}), HasSubstr("2 of the 3"));
  EXPECT_EQ(why_trial_fails({.size = 2}, {{"passed", 2}}), "");
  EXPECT_NE(why_trial_fails({.size = 0}, {}), "");
}

TEST(Schedules, ThatWereMissedRunOnceAndOnlyInsideAWindow) {
  const std::string zone = "Europe/Oslo";
  const auto at = [&](const char* text) { return parse_local_time(text, zone); };
  CampaignSchedule nightly{"n", "0 1 * * *", zone, {.window_s = 4 * 3600}, at("2026-03-02 01:00")};
  const Occasion late = occasion_of(nightly, at("2026-03-05 03:00"));
  EXPECT_FALSE(late.is_missed);
  EXPECT_EQ(late.closes_ms, at("2026-03-05 05:00"));
  EXPECT_EQ(late.next_ms, at("2026-03-06 01:00"));
  EXPECT_EQ(occasion_of(nightly, nightly.next_ms).closes_ms, at("2026-03-02 05:00"));
  EXPECT_TRUE(occasion_of(nightly, at("2026-03-05 05:00")).is_missed);
  nightly.spec.window_s = 0;
  EXPECT_FALSE(occasion_of(nightly, at("2026-03-05 12:00")).is_missed);
}

// A fleet with no caps, in which a round is every turn that can start at once.
class Fabric {
 public:
  Fabric(int size, const std::set<int>& bad) {
    for (int number = 0; number < size; ++number) {
      const std::string name = fmt::format("{:05}", number);
      members_[name] = {.host = name};
      if (bad.contains(number)) {
        bad_.insert(name);
      }
    }
  }

  int count_rounds() {
    int rounds = 0;
    while (rounds < 20 && play_round()) {
      ++rounds;
    }
    return rounds;
  }

  void expect_just_the_bad_failed() const {
    for (const auto& [name, member] : members_) {
      ASSERT_EQ(name_of(member.state), bad_.contains(name) ? "failed" : "passed") << name;
    }
  }

 private:
  bool play_round() {
    std::vector<Candidate> line;
    std::vector<Partner> partners;
    for (const auto& [name, member] : members_) {
      const HostSlot own{name, "p", "", "lab"};
      if (member.state == waiting) {
        line.push_back({member, own, {{"ib-peer"}}});
      }
      if (member.state != failed) {
        partners.push_back({own, member.state == passed       ? Trust::sound
                                 : member.failed_with.empty() ? Trust::unknown
                                                              : Trust::suspect});
      }
    }
    std::ranges::stable_sort(line, {}, [](const Candidate& it) { return it.member.place; });
    std::set<std::string> used;
    for (const Member& turn :
         plan_turns(spec_, line, partners, {spec_, {{"p", 100'000}}}, 100'000, kNow)) {
      EXPECT_TRUE(used.insert(turn.host).second);
      for (const std::string& peer : turn.peers) {
        EXPECT_TRUE(used.insert(peer).second);
      }
      const TurnResult result{
          .reason = "words", .verdict = verdict_of(turn), .peer = turn.peers.at(0)};
      members_[turn.host] = after_turn(spec_, turn, result, kNow);
      if (is_first_pairing(spec_, turn)) {
        members_[result.peer] = after_pairing(members_[result.peer], members_[turn.host], result);
      }
    }
    return !line.empty();
  }

  // As docs/peers.md has it.
  [[nodiscard]] Verdict verdict_of(const Member& turn) const {
    const bool is_bad = bad_.contains(turn.host);
    if (!is_bad && !bad_.contains(turn.peers.at(0))) {
      return Verdict::pass;
    }
    if (turn.peers.size() < 2 || bad_.contains(turn.peers[1]) ||
        (is_bad && bad_.contains(turn.peers[0]))) {
      return Verdict::inconclusive;
    }
    return is_bad ? Verdict::fail : Verdict::pass;
  }

  CampaignSpec spec_{.kind = CampaignKind::fabric, .per_pool = 100'000};
  std::map<std::string, Member> members_;
  std::set<std::string> bad_;
};

TEST(FabricRounds, FindTheBadHostsInRoundsThatDoNotGrowWithTheFleet) {
  for (const int size : {4, 5, 7, 8, 64, 301}) {
    for (const std::set<int>& bad : {std::set<int>{}, {0}, {1}, {size - 1}, {0, 1}, {0, 2}}) {
      SCOPED_TRACE(fmt::format("{} hosts, of which {} are bad", size, fmt::join(bad, " and ")));
      Fabric fabric(size, bad);
      // Below 64, suspects queue for the few sound hosts.
      EXPECT_LE(fabric.count_rounds(), size < 64 ? 7 : 2 + (size % 2));
      fabric.expect_just_the_bad_failed();
    }
  }
  Fabric large(5000, {17, 2500, 4999});
  EXPECT_EQ(large.count_rounds(), 2);
  large.expect_just_the_bad_failed();
}

}  // namespace
}  // namespace requal::campaigns
