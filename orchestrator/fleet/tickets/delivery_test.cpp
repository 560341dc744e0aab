// The real sync and trackers, over HTTP, on a clock that the test moves.
#include "orchestrator/fleet/tickets/handling.hpp"
#include "orchestrator/fleet/tickets/jira_testing.hpp"
#include "orchestrator/fleet/tickets/settings.hpp"
#include "orchestrator/fleet/tickets/tracker_sync.hpp"
#include "orchestrator/remediation/repair.hpp"
#include "orchestrator/store/part_records.hpp"
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/validation/settlement.hpp"
#include "orchestrator/validation/ticketing.hpp"
#include "platform/testing.hpp"

namespace requal::tickets {
namespace {

using World = JiraStandIn::World;

class Ticketing : public testing::Test, public Scratch {
 protected:
  Ticketing() { write("jira.token", "s3cret\r\n"); }

  void configure(const std::string& lines) {
    sync.reset();
    settings = read_settings(
        ConfigNode::parse("version: 1\ntickets: {" + lines + "}\nend: true", "s.yaml", 1)
            .at("tickets"),
        path());
    in_store([](Transaction& it) { TicketBook(it).wake_all(); });
    for (const auto& [name, tracker] : settings->trackers) {
      sync.emplace(SyncContext{{.state_dir = path()},
                               [this](const SyncContext::Work& work) { in_store(work); },
                               [this](const SyncContext::Work& work) {
                                 in_store(work);
                                 after_write();
                               },
                               [this] { return now_ms(); }},
                   name, *tracker);
      trackers = {name};
    }
  }
  // A local server is slow to stop while a client keeps its connection.
  void hang_up() {
    sync.reset();
    settings.reset();
  }
  [[nodiscard]] int64_t now_ms() const { return unix_now_ms() + ahead_ms; }
  void in_store(const SyncContext::Work& work) {
    Transaction transaction = store.write();
    work(transaction);
    transaction.commit();
  }
  // Moves the clock, and does all that is then due.
  void pass(int64_t time_ms = 0) {
    ahead_ms += time_ms;
    for (bool is_busy = true; is_busy;) {
      in_store([&](Transaction& it) {
        for (const int64_t id : TicketBook(it).due_tickets(now_ms(), 1000)) {
          tend(it, id, now_ms(), trackers);
        }
      });
      is_busy = sync && sync->step();
    }
  }

  // As the end of a run does; with no serial it is a pass.
  void judge(const std::string& host, const Strings& serials, const std::string& summary = "bad",
             int64_t wait_ms = 0) {
    Judgement judgement{.verdict = serials.empty() ? Verdict::pass : Verdict::fail};
    for (const std::string& serial : serials) {
      judgement.findings.push_back(
          finding_on({.kind = PartKind::drive, .name = "d" + serial, .serial = serial},
                     Verdict::fail, "verify", "io-error", summary));
    }
    in_store([&](Transaction& it) {
      Host known = it.find_host(host).value_or(Host{.name = host});
      known.owed.clear();
      const Order order{.job = {.header = {.id = fmt::format("run{}", ++runs)}}};
      Settlement done = settle({known, it.newest_ticket(host)}, order, judgement, unix_now_ms());
      it.save_host(done.host);
      if (done.ticket) {
        done.ticket->course.withheld_until_ms += wait_ms == 0 ? 0 : now_ms() + wait_ms;
        file_ticket(it, *done.ticket);
      }
    });
  }
  void close(int64_t id, const Closing& closing = {}) {
    in_store([&](Transaction& it) { close_ticket(it, id, "by a person", closing); });
  }
  void edit(int64_t id, const std::function<void(Ticket&)>& how) {
    in_store([&](Transaction& it) {
      Ticket ticket = it.ticket(id);
      how(ticket);
      it.save_ticket(ticket);
    });
  }
  void make_void(int64_t id) {
    edit(id, [](Ticket& it) {
      it.state = TicketState::closed;
      it.course.resolution = Resolution::voided;
    });
  }
  TicketView view(int64_t id = 1) {
    Transaction transaction = store.read();
    return view_of(transaction, {}, transaction.ticket(id));
  }
  std::string trouble(int64_t id = 1) { return view(id).deliveries.at(0).trouble; }
  Strings queued() {
    Transaction transaction = store.read();
    Strings all;
    for (const ValidationRequest& request : QueueBook(transaction).open()) {
      all.push_back(request.host + " for " + request.requester);
    }
    return all;
  }
  Strings events() {
    Strings types;
    for (const remediation::Event& note : store.read().events({.limit = 1000})) {
      types.push_back(replace_all(note.type, "ticket.", ""));
    }
    return types;
  }

  Store store{path(), "test"};
  std::atomic<int64_t> ahead_ms = 0;
  int runs = 0;
  Strings trackers;
  std::function<void()> after_write = [] {};
  std::shared_ptr<const Settings> settings;
  std::optional<TrackerSync> sync;
};

class ToJira : public Ticketing, public testing::WithParamInterface<const char*> {
 protected:
  ToJira() { configure(jira.settings()); }
  void TearDown() override { hang_up(); }

  JiraStandIn::Stored issue(size_t at = 0) { return jira.seen().issues.at(at); }
  size_t issues() { return jira.seen().issues.size(); }
  void finish_there(const std::string& resolution, const Strings& labels = {}) {
    jira.change([&](World& world) {
      JiraStandIn::Stored& it = world.issues.at(0);
      it.category = "done";
      it.resolution = resolution;
      it.labels.insert(it.labels.end(), labels.begin(), labels.end());
    });
  }
  void catch_up() {
    jira.change([](World& world) {
      std::ranges::for_each(world.issues, [](auto& it) { it.is_indexed = true; });
    });
  }

  JiraStandIn jira{std::string(GetParam()) == "cloud", [this] { return now_ms(); }};
};
INSTANTIATE_TEST_SUITE_P(In, ToJira, testing::Values("cloud", "data_center"),
                         [](const auto& each) { return each.param; });

TEST_P(ToJira, OneIssueFollowsATicketFromItsFaultToItsProof) {
  judge("h", {"S1"});
  pass();
  EXPECT_THAT(issue().labels, ElementsAre("requal", view().key));
  EXPECT_THAT(view().deliveries.at(0).url, testing::EndsWith("/jira/browse/OPS-1"));
  judge("h", {"S2"}, "worse");
  pass();
  EXPECT_THAT(dump_json(issue().comments), AllOf(HasSubstr("worse"), Not(HasSubstr("S1"))));
  close(1, {Resolution::replaced, {"s2"}});
  pass();
  EXPECT_EQ(issue().resolution, "Replaced");
  judge("h", {"S1"});
  pass(kMinuteMs);
  EXPECT_EQ(issue().category, "new");
  EXPECT_EQ(view().resolution, Resolution::unknown);
  close(1);
  pass();
  EXPECT_EQ(issue().resolution, "Done");
  EXPECT_FALSE(view().restore.done);
  judge("h", {});
  pass();
  EXPECT_TRUE(view().restore.done);
  EXPECT_EQ(issues(), 1);
  EXPECT_EQ(issue().comments.size(), 5);
  EXPECT_THAT(events(), ElementsAre("opened", "delivered", "updated", "closed", "reopened",
                                    "closed", "restored"));
  EXPECT_THAT(queued(), IsEmpty());
}

TEST_P(ToJira, ClosingThereRecordsWhatWasDoneAndValidatesOnceNoHoldIsLeft) {
  judge("h", {"S1", "S2"});
  pass();
  jira.change([](World& world) { world.issues[0].category = "indeterminate"; });
  pass(kMinuteMs);
  EXPECT_TRUE(view().response.done);
  in_store([](Transaction& it) { hold_host(it, "h", {"ann", "chassis open"}); });
  finish_there("Done", {"requal-replaced-S2"});
  pass(kMinuteMs);
  pass(kMinuteMs);
  EXPECT_EQ(view().resolution, Resolution::replaced);
  EXPECT_THAT(view().resolved_parts, ElementsAre(HasSubstr("S2")));
  EXPECT_EQ(view().host_state, HostState::unverified);
  EXPECT_THAT(view().revalidation, HasSubstr("hold of ann"));
  in_store([](Transaction& it) { unhold_host(it, "h", "ann"); });
  EXPECT_THAT(queued(), ElementsAre("h for jira"));

  judge("h", {"S1"});
  pass(kMinuteMs);
  pass(kMinuteMs);
  EXPECT_EQ(view().state, TicketState::open);
  EXPECT_THAT(issue().labels, ElementsAre("requal", view().key));
  finish_there("Replaced");
  for (int minute = 0; minute < 6; ++minute) {
    pass(kMinuteMs);
  }
  EXPECT_EQ(view().resolution, Resolution::replaced);
  EXPECT_THAT(view().resolved_parts, IsEmpty()) << "it did not say which";
  EXPECT_EQ(queued().size(), 1) << "one run serves both closings";
}

TEST_P(ToJira, AnIssueThatCannotBeReopenedDoesNotCloseItsTicketAgain) {
  jira.change([](World& world) { world.can_reopen = false; });
  judge("h", {"S1"});
  pass();
  close(1);
  judge("h", {"S1"});
  finish_there("Done");
  pass(kMinuteMs);
  pass(kMinuteMs);
  EXPECT_EQ(view().state, TicketState::open);
  EXPECT_THAT(trouble(), HasSubstr("no transition that will reopen"));
}

TEST_P(ToJira, ALostAnswerAndALaggingSearchMakeNoDuplicate) {
  jira.change([](World& world) { world.index_lags = true; });
  for (const int status : {0, 502, 201}) {  // the last with a proxy's page as its body
    jira.plan({"/issue|", {status, {}, "<html>"}, true});
    judge(fmt::format("h{}", status), {"S1"});
    pass(kMinuteMs);
  }
  configure(jira.settings());
  for (int minute = 0; minute < 6; ++minute) {
    pass(kMinuteMs);
  }
  EXPECT_FALSE(view().deliveries.at(0).has_issue);
  catch_up();
  pass(kMinuteMs);
  EXPECT_EQ(issues(), 3);
  EXPECT_EQ(view(3).deliveries.at(0).issue, "OPS-3");
  EXPECT_EQ(trouble(3), "");

  jira.plan({"/comment|", {0}, true});
  jira.plan({"/transitions|", {0}, true});
  close(1);
  for (int minute = 0; minute < 3; ++minute) {
    pass(kMinuteMs);
  }
  EXPECT_EQ(issue().comments.size(), 1);
  EXPECT_EQ(jira.count("/transitions|"), 1);
  EXPECT_FALSE(view().deliveries.at(0).is_pending);
}

TEST_P(ToJira, ADeathAfterAnyWriteLosesAndDoublesNothing) {
  jira.change([](World& world) { world.index_lags = true; });
  for (int fatal = 1; fatal <= 6; ++fatal) {
    int writes = 0;
    after_write = [&] {
      if (++writes == fatal) {
        throw LeaseLost("dead");
      }
    };
    const auto carry_on = [&] {
      try {
        pass();
      } catch (const LeaseLost&) {
        configure(jira.settings());
        pass(kMinuteMs);
        catch_up();
        pass(11 * kMinuteMs);
      }
    };
    const std::string host = fmt::format("h{}", fatal);
    judge(host, {"S1"});
    edit(fatal, [](Ticket& it) { it.course.respond_by_ms = 0; });
    carry_on();
    judge(host, {"S2"});
    carry_on();
    close(fatal);
    carry_on();
    after_write = [] {};
    EXPECT_GE(writes, fatal);
    ASSERT_EQ(issues(), fatal);
    EXPECT_EQ(issue(fatal - 1).comments.size(), 2);
    EXPECT_EQ(issue(fatal - 1).category, "done");
  }
}

TEST_P(ToJira, AServerErrorIsTriedAgainOnceTheSearchWouldHaveShownTheIssue) {
  jira.plan({"/issue|", {503}});
  judge("h", {"S1"});
  pass();
  pass(9 * kMinuteMs);
  EXPECT_EQ(jira.count("/issue|"), 1);
  EXPECT_THAT(trouble(), HasSubstr("503"));
  pass(2 * kMinuteMs);
  EXPECT_EQ(issues(), 1);
}

TEST_P(ToJira, ARestoredStoreFindsTheIssueThatItHadForgotten) {
  judge("h", {"S1"});
  pass();
  in_store([](Transaction& it) { TicketBook(it).save_delivery({1, "jira", 1}); });
  pass();
  EXPECT_EQ(issues(), 1);
  EXPECT_EQ(view().deliveries.at(0).issue, "OPS-1");
  EXPECT_NE(key_of({.id = 1, .host = "h", .opened_ms = 1}), view().key);
}

TEST_P(ToJira, ARateLimitStopsAllCallsForAsLongAsItSays) {
  jira.plan({"/issue|", {429, {{"retry-after", "600"}}}});
  judge("a", {"S1"});
  judge("b", {"S2"});
  pass();
  pass(5 * kMinuteMs);
  EXPECT_EQ(jira.count(""), 2);
  jira.plan({"/issue|", {429, {{"retry-after", "0.05"}}}});
  const Stopwatch stopwatch;
  pass(6 * kMinuteMs);
  EXPECT_GE(stopwatch.elapsed(), Seconds(0.05));
  EXPECT_EQ(issues(), 2);
  EXPECT_THAT(events(), Not(Contains("undelivered")));
}

TEST_P(ToJira, ABacklogGetsThroughATightRateLimitAndNoRequestComesTooSoon) {
  constexpr int kTickets = 8;
  jira.change([](World& world) { world.requests_a_minute = 7; });
  const auto pass_minutes = [&](int count) {
    for (int step = 0; step < 3 * count; ++step) {
      pass(21'000);
    }
  };
  for (int number = 1; number <= kTickets; ++number) {
    judge(fmt::format("h{}", number), {"S1"});
  }
  pass_minutes(4);
  ASSERT_EQ(issues(), kTickets);
  for (int id = 1; id <= kTickets; ++id) {
    close(id);
  }
  pass_minutes(12);
  const World world = jira.seen();
  for (const JiraStandIn::Stored& each : world.issues) {
    EXPECT_EQ(each.category, "done");
    EXPECT_EQ(each.comments.size(), 1);
  }
  EXPECT_GE(world.requests_limited, 5);
  EXPECT_EQ(world.requests_too_soon, 0);
}

TEST_P(ToJira, ALimitWithNoTimeIsBackedOffFromAndAServerErrorsTimeIsKept) {
  for (int tries = 0; tries < 4; ++tries) {
    jira.plan({"/search", {429}});
  }
  jira.plan({"/search", {503, {{"retry-after", "120"}}}});
  judge("h", {"S1"});
  pass();
  for (const int64_t wait_s : {2, 4, 8, 16, 120}) {
    const size_t before = jira.count("");
    pass(wait_s * 500);
    EXPECT_EQ(jira.count(""), before) << wait_s;
    pass(wait_s * 500);
    EXPECT_GT(jira.count(""), before) << wait_s;
  }
  EXPECT_EQ(issues(), 1);
}

TEST_P(ToJira, ABusyIssueIsTriedAgainWithNoAlarmAndHoldsUpNoOther) {
  judge("a", {"S1"});
  pass();
  jira.plan({"/comment|",
             {429, {{"retry-after", "30"}, {"ratelimit-reason", "jira-per-issue-on-write"}}}});
  jira.plan({"/transitions|", {409}});
  close(1);
  pass();
  judge("b", {"S2"});
  pass();
  EXPECT_EQ(issues(), 2);
  EXPECT_THAT(issue().comments, IsEmpty());
  pass(kMinuteMs);
  pass(kMinuteMs);
  EXPECT_EQ(issue().category, "done");
  EXPECT_EQ(issue().comments.size(), 1);
  EXPECT_THAT(events(), Not(Contains("undelivered")));
}

TEST_P(ToJira, ABadTokenIsToldOnceAndANewOneNeedsNoRestart) {
  judge("a", {"S1"});
  pass();
  jira.change([](World& world) { world.token = "fresh"; });
  judge("b", {"S2"});
  for (int round = 0; round < 3; ++round) {
    pass(6 * kMinuteMs);
  }
  EXPECT_THAT(trouble(2), HasSubstr("does not take the token"));
  EXPECT_THAT(trouble(2), Not(HasSubstr("s3cret")));
  EXPECT_EQ(jira.count("/issue|"), 1) << "a stranger's empty search proves nothing";
  EXPECT_EQ(std::ranges::count(events(), "undelivered"), 1);
  write("jira.token", "fresh");
  pass(6 * kMinuteMs);
  EXPECT_EQ(issues(), 2);
  jira.change([](World& world) { world.token = "other"; });
  pass(kMinuteMs);
  pass(6 * kMinuteMs);
  EXPECT_THAT(trouble(), HasSubstr("cannot be watched"));
  EXPECT_EQ(std::ranges::count(events(), "unwatched"), 1);
}

TEST_P(ToJira, ARefusedTicketShowsWhyAndHoldsUpNoOther) {
  jira.plan({"poison", {400, {}, R"({"errors": {"summary": "Not allowed."}})"}});
  judge("a", {"S1"}, "poison");
  judge("b", {"S2"});
  pass();
  EXPECT_THAT(dump_json(issue().fields), HasSubstr("S2"));
  EXPECT_THAT(events(), Contains("undelivered"));
  jira.change([](World& world) { world.required_field = "customfield_7"; });
  judge("c", {"S3"});
  pass();
  EXPECT_THAT(trouble(3), HasSubstr("400: customfield_7: This field needs"));
  configure(jira.settings(R"(, fields: '{"customfield_7": {"value": "GPU"}}')"));
  pass();
  EXPECT_EQ(issues(), 3);
}

TEST_P(ToJira, ADeletedIssueIsMadeAgainButOnlyOnce) {
  judge("a", {"S1"});
  judge("b", {"S2"});
  pass();
  for (const size_t at : {0, 2}) {
    jira.change([&](World& world) { world.issues.at(at).is_deleted = true; });
    pass(kMinuteMs);
    EXPECT_THAT(trouble(), HasSubstr("deleted"));
    pass(11 * kMinuteMs);
    EXPECT_EQ(issues(), 3);
  }
  EXPECT_THAT(trouble(), HasSubstr("vanished twice"));
  EXPECT_EQ(trouble(2), "");
  EXPECT_EQ(view().state, TicketState::open);
}

TEST_P(ToJira, HostileTextStaysText) {
  const std::string text = "{NoFormat} [~admin] \" OR 1=1\r\n\xFF" + std::string(1900, 'x');
  Strings serials(60);
  std::ranges::generate(serials, [number = 0]() mutable { return fmt::format("é{}", ++number); });
  judge("h\" OR \"1", serials, text);
  pass();
  const std::string sent = dump_json(issue().fields.at("description"));
  EXPECT_THAT(sent, HasSubstr("requal ticket show 1"));
  EXPECT_THAT(sent, HasSubstr(std::string(GetParam()) == "cloud" ? "\"codeBlock\""
                                                                 : "{ NoFormat} [ ~admin]"));
  EXPECT_THAT(jira.seen().requests.at(0), Not(HasSubstr(" OR ")));
}

TEST_P(ToJira, OpenIssuesAreWatchedAHundredToARequest) {
  in_store([](Transaction& it) {
    for (int number = 0; number < 101; ++number) {
      it.save_host({.name = std::to_string(number)});
      open_by_hand(it, {std::to_string(number), "worn"});
    }
  });
  pass();
  const size_t before = jira.count("");
  pass(kMinuteMs);
  EXPECT_EQ(issues(), 101);
  EXPECT_THAT(jira.count("") - before, AllOf(testing::Ge(2), testing::Le(4)));
}

TEST_P(ToJira, AWithheldTicketWaitsAndAVoidedOneIsNeverSentOrIsWithdrawn) {
  judge("a", {"S1"}, "bad", 10 * kMinuteMs);
  judge("b", {"S2"}, "bad", 10 * kMinuteMs);
  edit(1, [&](Ticket& it) { it.course.withheld_until_ms = now_ms() + (600 * kMinuteMs); });
  make_void(2);
  pass(300 * kMinuteMs);
  EXPECT_EQ(jira.count(""), 0);
  EXPECT_THAT(events(), IsEmpty());
  // Events keep to the real clock.
  ahead_ms = 0;
  edit(1, [&](Ticket& it) { it.course.withheld_until_ms = now_ms(); });
  pass();
  EXPECT_LE(store.read().ticket(1).course.respond_by_ms, now_ms() + (60 * kMinuteMs));
  make_void(1);
  pass();
  EXPECT_EQ(issues(), 1);
  EXPECT_EQ(issue().resolution, "Won't Do");
  EXPECT_THAT(events(), ElementsAre("opened", "delivered", "voided"));
}

TEST_P(ToJira, ADegradationBecomesAnOutageAndEachBreachIsToldOnce) {
  configure(jira.settings(", priorities: {outage: Highest, degradation: Low}"));
  judge("h", {});
  in_store([](Transaction& it) { open_by_hand(it, {"h", "one fan is out", "Fan 2"}); });
  pass(120 * kMinuteMs);
  EXPECT_THAT(events(), ElementsAre("opened", "delivered"));
  ahead_ms = 0;
  judge("h", {"S1"});
  pass();
  EXPECT_EQ(issue().fields.at("priority").at("name"), "Highest");
  EXPECT_THAT(text_member(issue().fields, "summary"), HasSubstr("S1"));
  for (const int64_t hours : {2, 2, 24, 24}) {
    pass(hours * 60 * kMinuteMs);
    configure(jira.settings());
  }
  EXPECT_THAT(events(), ElementsAre("opened", "delivered", "escalated", "breached", "breached"));
  EXPECT_EQ(issue().comments.size(), 3);
}

TEST_P(ToJira, ClosingADegradationThereClosesNoOutageThatItHasYetToHearOf) {
  configure(jira.settings(", priorities: {outage: Highest, degradation: Low}"));
  judge("h", {});
  in_store([](Transaction& it) { open_by_hand(it, {"h", "one fan is out", "Fan 2"}); });
  pass();
  finish_there("Done", {"requal-replaced"});
  judge("h", {"S1"}, "bad", 10 * kMinuteMs);
  pass(kMinuteMs);
  EXPECT_EQ(view().state, TicketState::open);
  pass(10 * kMinuteMs);
  pass(kMinuteMs);
  EXPECT_EQ(view().state, TicketState::open);
  EXPECT_EQ(issue().category, "new");
  EXPECT_THAT(issue().labels, ElementsAre("requal", view().key));
  EXPECT_EQ(issue().fields.at("priority").at("name"), "Highest");
  EXPECT_THAT(dump_json(issue().comments), HasSubstr("has now failed"));
  finish_there("Reseated");
  pass(kMinuteMs);
  EXPECT_EQ(view().resolution, Resolution::reseated);
}

TEST_P(ToJira, ARefusedHeadingHidesNoClosingAndALabelMayGiveTheInventorysSerial) {
  configure(jira.settings(", priorities: {outage: Unheard}"));
  judge("h", {});
  in_store([](Transaction& it) {
    PartBook(it).save({.serial = "P1",
                       .kind = "psu",
                       .state = PartState::installed,
                       .host = "h",
                       .position = "1"});
    open_by_hand(it, {"h", "dead", "PSU 1"});
  });
  pass();
  jira.plan({"Unheard", {400}});
  judge("h", {"S1"});
  pass();
  EXPECT_EQ(jira.count("Unheard"), 1);
  finish_there("Done", {"requal-replaced-P1"});
  pass(kMinuteMs);
  EXPECT_EQ(view().resolution, Resolution::replaced);
  EXPECT_THAT(view().resolved_parts, ElementsAre(HasSubstr("PSU 1")));
}

TEST_F(Ticketing, AWebhookGetsSignedLettersWhichRepeatUnderOneId) {
  std::mutex mutex;
  std::vector<HttpRequest> got;
  const LocalServer hook([&](const HttpRequest& request) {
    const std::scoped_lock lock(mutex);
    got.push_back(request);
    return HttpResponse{
        got.size() == 1 ? 500 : 200, {}, R"({"name": "INC7", "url": "javascript:"})"};
  });
  write("secret", "whsec_" + to_base64("0123456789abcdef"));
  configure(fmt::format("webhook: {{url: '{}/in', secret_file: secret}}", hook.url()));
  judge("h", {"S1"});
  pass();
  make_void(1);
  pass(kMinuteMs);
  hang_up();
  const std::scoped_lock lock(mutex);
  ASSERT_EQ(got.size(), 3);
  EXPECT_EQ(got[0].body, got[1].body);
  EXPECT_EQ(got[0].headers["webhook-id"], got[1].headers["webhook-id"]);
  HttpHeaders& last = got[2].headers;
  EXPECT_NE(last["webhook-id"], got[1].headers["webhook-id"]);
  EXPECT_EQ(last["webhook-signature"],
            "v1," + to_base64(hmac_sha256(
                        "0123456789abcdef",
                        join({last["webhook-id"], last["webhook-timestamp"], got[2].body}, "."))));
  EXPECT_THAT(got[2].body, AllOf(HasSubstr("ticket.voided"), HasSubstr(view().key)));
  EXPECT_EQ(view().deliveries.at(0).issue + view().deliveries.at(0).url, "INC7");
}

TEST_F(Ticketing, AnAlertGetsAnotherTicketOnlyIfItComesBack) {
  judge("h", {});
  const auto opens = [&](int64_t since_ms) {
    std::optional<Ticket> ticket;
    in_store([&](Transaction& it) {
      ticket = ticket_for_alerts(it, "h", {{.name = "fan-failed", .since_ms = since_ms}}, now_ms());
      if (ticket) {
        file_ticket(it, *ticket);
      }
    });
    return ticket.has_value();
  };
  const int64_t later_ms = now_ms() + (60 * kMinuteMs);
  EXPECT_TRUE(opens(1));
  EXPECT_FALSE(opens(1));
  close(1, {Resolution::replaced});
  EXPECT_EQ(view().host_state, HostState::unverified);
  EXPECT_FALSE(opens(1));
  EXPECT_TRUE(opens(later_ms));
  judge("h", {});
  close(2, {Resolution::sound});
  EXPECT_EQ(view().host_state, HostState::available);
  EXPECT_FALSE(opens(later_ms));
  EXPECT_TRUE(opens(later_ms + kWeekMs));
}

TEST_F(Ticketing, WhatAPersonReportedOutlivesAVoidedOutage) {
  judge("h", {});
  in_store([](Transaction& it) { open_by_hand(it, {"h", "one fan is out", "Fan 2"}); });
  judge("h", {"S1"}, "bad", 10 * kMinuteMs);
  make_void(1);
  pass();
  EXPECT_THAT(events(), ElementsAre("opened", "voided", "opened"));
  EXPECT_EQ(view(2).title, "Fan 2: one fan is out");
}

TEST_F(Ticketing, ABadSettingNamesItsLineAndCause) {
  const std::string jira = "jira: {project: A, edition: data-center, token_file: jira.token, url: ";
  for (const auto& each : std::vector<Strings>{
           {jira + "'http://jira.invalid'}", "only over https"},
           {jira + "'https://me:pw@jira.invalid'}", "no user name"},
           {jira + "'https://jira.invalid', poll: 0 s}", "from 1 s"},
           {jira + "'https://jira.invalid', labels: a b}", "one word"},
           {jira + "'https://jira.invalid', fields: '['}", "JSON object"},
           {"jira: {edition: server}", "data-center"},
           {"webhook: {url: 'https://hook.invalid', secret_file: jira.token}", "16 bytes"},
           {"jria: {}", "jira"}}) {
    EXPECT_THAT(refusal([&] { configure(each[0]); }),
                AllOf(HasSubstr("s.yaml:2"), HasSubstr(each[1])));
  }
}

}  // namespace
}  // namespace requal::tickets
