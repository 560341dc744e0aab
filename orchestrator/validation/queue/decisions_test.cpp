#include "orchestrator/validation/queue/decisions.hpp"

#include <set>

#include "platform/clock.hpp"
#include "platform/testing.hpp"

namespace requal::queue {
namespace {

class QueueDecisions : public testing::Test {
 protected:
  int64_t ask(const ValidationRequest& added) {
    std::vector<ValidationRequest> open = all_open();
    std::erase_if(open, [&](const ValidationRequest& each) { return each.host != added.host; });
    ValidationRequest request = joined(open, added, now_ms);
    request.id = request.id != 0 ? request.id : std::ssize(requests) + 1;
    keep(request);
    return request.id;
  }
  // Returns the ids of those that start.
  std::vector<int64_t> step(int64_t after_ms = 0) {
    now_ms += after_ms;
    std::vector<int64_t> started;
    const auto facts_of = [&](const ValidationRequest& request) {
      ++looks;
      return facts[request.host];
    };
    for (const ValidationRequest& request : next_steps(all_open(), {now_ms, at_once, facts_of})) {
      started.insert(started.end(), request.state == RequestState::running ? 1 : 0, request.id);
      keep(request);
    }
    return started;
  }
  void end(int64_t id, Verdict verdict, AttemptEnd how = AttemptEnd::judged) {
    for (const ValidationRequest& request : sharing_attempt(all_open(), requests.at(id).key)) {
      keep(after_attempt(request, how, {.verdict = verdict, .reason = "why"}, now_ms));
    }
  }
  [[nodiscard]] bool has_ended(int64_t id) const {
    return requests.at(id).state == RequestState::ended;
  }

  int64_t now_ms = 1'800'000'000'000;
  int at_once = 16;
  int looks = 0;
  std::map<int64_t, ValidationRequest> requests;
  std::map<std::string, HostFacts> facts;
  Strings events;

 private:
  void keep(const ValidationRequest& request) {
    for (const Announcement& each : announcements(requests[request.id], request)) {
      events.push_back(replace_all(each.type, "validation.", ""));
    }
    requests[request.id] = request;
  }
  [[nodiscard]] std::vector<ValidationRequest> all_open() const {
    std::vector<ValidationRequest> open;
    for (const auto& [id, request] : requests) {
      open.insert(open.end(), has_ended(id) ? 0 : 1, request);
    }
    return open;
  }
};

TEST_F(QueueDecisions, AnAutomaticRunThatIsInconclusiveIsTriedTwiceMoreWhateverItsOrigin) {
  for (const Origin origin : {Origin::engine, Origin::ticket, Origin::window}) {
    events.clear();
    const int64_t id = ask({.host = "h", .origin = origin});
    std::set<std::string> keys;
    for (int attempt = 0; attempt < 3; ++attempt) {
      ASSERT_THAT(step(kMinuteMs), ElementsAre(id)) << name_of(origin);
      keys.insert(requests.at(id).key);
      end(id, Verdict::inconclusive);
      EXPECT_THAT(step(kSecondMs), IsEmpty());
    }
    EXPECT_EQ(keys.size(), 3);
    EXPECT_THAT(events, ElementsAre("queued", "retried", "retried", "inconclusive"));
  }
}

TEST_F(QueueDecisions, APersonsAndACampaignsAreTriedOnce) {
  for (const Origin origin : {Origin::person, Origin::campaign}) {
    const int64_t id = ask({.host = "h", .origin = origin});
    step();
    end(id, Verdict::inconclusive);
    EXPECT_TRUE(has_ended(id));
  }
  EXPECT_THAT(events, ElementsAre("queued", "inconclusive"));
}

TEST_F(QueueDecisions, ARunThatAWindowAbortsCostsNoAttemptAndOneThatAPersonAbortsIsTheLast) {
  const int64_t id = ask({.host = "h", .origin = Origin::ticket});
  step();
  end(id, Verdict::inconclusive, AttemptEnd::put_off);
  EXPECT_EQ(requests.at(id).attempts, 0);
  EXPECT_THAT(step(), ElementsAre(id));
  end(id, Verdict::inconclusive, AttemptEnd::aborted);
  EXPECT_TRUE(has_ended(id));
}

TEST_F(QueueDecisions, AShortenedRunLeavesTheMutedFaultsToAWholeOne) {
  facts["h"].muted_faults = {"xid-48"};
  const int64_t window = ask({.host = "h", .origin = Origin::window});
  const int64_t brief = ask({.host = "h", .choices = {.duration_s = 1}});
  ASSERT_THAT(step(), ElementsAre(brief));
  EXPECT_FALSE(takes_up_muted_faults(requests.at(brief)));
  end(brief, Verdict::pass);
  ASSERT_THAT(step(), ElementsAre(window));
  EXPECT_THAT(requests.at(window).faults, ElementsAre("xid-48"));
}

TEST_F(QueueDecisions, ARunThatCouldFreeTheHostHasTheFaultsOfThoseThatWait) {
  ask({.host = "h", .origin = Origin::engine, .faults = {"xid-79"}});
  const int64_t person = ask({.host = "h", .choices = {.duration_s = 3600}});
  ASSERT_THAT(step(), ElementsAre(person));
  EXPECT_THAT(requests.at(person).faults, ElementsAre("xid-79"));
}

TEST_F(QueueDecisions, OneRunServesAllWhoWantTheSameAndHasEachOnesFaults) {
  facts["h"].muted_faults = {"xid-48"};
  const int64_t window = ask({.host = "h", .origin = Origin::window});
  const int64_t engine = ask({.host = "h", .origin = Origin::engine, .faults = {"xid-79"}});
  const int64_t person = ask({.host = "h"});
  const int64_t narrow = ask({.host = "h", .choices = {.only = {"inventory"}}});
  EXPECT_EQ(ask({.host = "h", .origin = Origin::window}), window);
  EXPECT_THAT(step(), ElementsAre(person, engine, window));
  EXPECT_THAT(requests.at(person).faults, ElementsAre("xid-48", "xid-79"));
  EXPECT_THAT(requests.at(window).faults, ElementsAre("xid-48", "xid-79")) << "for a retry";
  EXPECT_EQ(requests.at(narrow).waits_for, "validation 3 has the host");
  EXPECT_EQ(ask({.host = "h"}), person) << "so that it can be followed again";
  EXPECT_NE(ask({.host = "h", .origin = Origin::window}), window) << "that run began before";
  end(person, Verdict::pass);
  EXPECT_TRUE(has_ended(window) && has_ended(engine));
  EXPECT_THAT(step(), ElementsAre(narrow));
}

TEST_F(QueueDecisions, AHeldHostIsWaitedForADayUnlessItsRunMayNotBeNeeded) {
  facts["h"].obstacle = "it is held";
  const int64_t engine = ask({.host = "h", .origin = Origin::engine});
  const int64_t ticket = ask({.host = "h", .origin = Origin::ticket});
  const int64_t campaign = ask({.host = "h", .origin = Origin::campaign});
  step();
  step(kHourMs);
  EXPECT_TRUE(has_ended(campaign));
  EXPECT_EQ(requests.at(engine).waits_for, "it is held");
  step(kDayMs);
  EXPECT_THAT(events, ElementsAre("queued", "deferred", "inconclusive"));
  facts["h"] = {};
  EXPECT_THAT(step(30 * kDayMs), ElementsAre(ticket));
}

TEST_F(QueueDecisions, AWindowsRunIsNeededOnlyByAHostWithNoPassOrAMutedFault) {
  facts = {{"passed", {.state = HostState::available}},
           {"taken", {.state = HostState::allocated}},
           {"muted", {.state = HostState::available, .muted_faults = {"xid-79"}}},
           {"failed", {.state = HostState::quarantined}}};
  for (const char* host : {"passed", "taken", "muted", "failed"}) {
    ask({.host = host, .origin = Origin::window});
  }
  EXPECT_THAT(step(), ElementsAre(3));
  EXPECT_TRUE(has_ended(1) && has_ended(2));
  EXPECT_THAT(events, ElementsAre("queued"));
  facts["failed"].state = HostState::unverified;  // its ticket was voided
  EXPECT_THAT(step(), ElementsAre(4));
}

TEST_F(QueueDecisions, ANewerVerdictAnswersItUnlessAPartIsOwedATicket) {
  for (const char* host : {"a", "b"}) {
    facts[host] = {.state = HostState::available,
                   .newer_verdict = ValidationResult{.verdict = Verdict::pass}};
  }
  ask({.host = "a", .origin = Origin::engine});
  ask({.host = "b", .origin = Origin::engine, .repeat_faults = {{"S1", "xid-79"}}});
  EXPECT_THAT(step(), ElementsAre(2));
  EXPECT_THAT(events, ElementsAre("queued", "queued", "passed"));
}

TEST_F(QueueDecisions, NoTestVmIsMadeUnderATenantOrANode) {
  facts = {{"taken", {.state = HostState::allocated}},
           {"shared", {.occupant = "the node n is on it"}},
           {"leaving", {.is_being_vacated = true}},
           {"metal", {.occupant = "itself", .refusal = "only a job validates it"}},
           {"kept out", {.occupant = "itself", .refusal = "only a job", .job_cluster = "batch"}}};
  for (const char* host : {"taken", "shared", "leaving", "metal", "kept out"}) {
    ask({.host = host, .origin = Origin::engine});
  }
  EXPECT_THAT(step(), ElementsAre(5));
  EXPECT_EQ(requests.at(5).job_cluster, "batch");
  EXPECT_TRUE(has_ended(1) && has_ended(4));
  EXPECT_FALSE(has_ended(2) || has_ended(3));
}

TEST_F(QueueDecisions, PeopleGoFirstCampaignsHaveTheirOwnShareAndALongLineCostsNoLooks) {
  at_once = 1;
  const int64_t first = ask({.host = "a", .origin = Origin::engine});
  ask({.host = "b", .origin = Origin::engine});
  const int64_t campaign = ask({.host = "c", .origin = Origin::campaign});
  const int64_t person = ask({.host = "d"});
  EXPECT_THAT(step(), ElementsAre(person, campaign));
  looks = 0;
  EXPECT_THAT(step(2 * kDayMs), IsEmpty());
  EXPECT_EQ(looks, 0);
  end(person, Verdict::fail);
  EXPECT_THAT(step(), ElementsAre(first));
}

TEST_F(QueueDecisions, TwoThatNameOnePeerTakeTurns) {
  ask({.host = "a", .choices = {.peers = {"p"}}});
  ask({.host = "b", .choices = {.peers = {"p"}}});
  EXPECT_THAT(step(), ElementsAre(1));
  end(1, Verdict::pass);
  EXPECT_THAT(step(), ElementsAre(2));
}

}  // namespace
}  // namespace requal::queue
