#include "orchestrator/fleet/maintenance/windows.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/voiding.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/parts/handling.hpp"
#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/remediation/state.hpp"
#include "orchestrator/remediation/stored_state.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/server/host_facts.hpp"
#include "orchestrator/server/host_pool.hpp"
#include "orchestrator/validation/queue/queue.hpp"
#include "platform/calendar.hpp"

namespace requal::maintenance {
namespace {

void add_hosts(Transaction& transaction, int count, HostState state) {
  for (int number = 1; number <= count; ++number) {
    transaction.save_host({.name = fmt::format("gpu{}", number),
                           .profile = "lab",
                           .rack = fmt::format("r{}", (number + 1) / 2),
                           .state = state});
  }
}

// On a clock of its own. gpu1 and gpu2 are in the rack r1, and gpu3 and gpu4 in r2.
class Windows : public testing::Test, public Scratch {
 protected:
  Windows() { add_hosts(transaction, 4, HostState::available); }

  int64_t add(WindowRequest request) {
    request.reason = "new cables";
    request.length_s = request.length_s > 0 ? request.length_s : 3600;
    const int64_t id = add_window(transaction, request, now_ms).window.id;
    pass(0);
    return id;
  }
  void change(int64_t id, WindowVerb verb, const WindowChange& what = {}) {
    change_window(transaction, id, verb, what, now_ms);
    pass(0);
  }
  void pass(int64_t time_ms) {
    for (now_ms += time_ms; step_windows(transaction, now_ms);) {
    }
  }
  Window window(int64_t id) { return must(book.find(id)); }
  Strings held() {
    Strings names;
    for (const Host& host : transaction.hosts()) {
      names.insert(names.end(), transaction.holds(host.name).empty() ? 0 : 1, host.name);
    }
    return names;
  }
  // The hosts whose runs the dispatcher would start now. It then forgets their requests.
  Strings to_validate() {
    const auto facts_of = [&](const ValidationRequest& request) {
      return server::facts_for({}, transaction, {}, {}, request);
    };
    Strings names;
    QueueBook requests(transaction);
    for (const ValidationRequest& request :
         queue::next_steps(requests.open(), {.now_ms = now_ms, .facts_of = facts_of})) {
      if (request.state == RequestState::running) {
        names.push_back(request.host);
        requests.remove(request.id);
      }
    }
    return names;
  }
  Strings events() {
    Strings types;
    std::ranges::transform(transaction.events({}), std::back_inserter(types),
                           &remediation::Event::type);
    return types;
  }
  void put(const std::string& name, HostState state) {
    Host host = transaction.host(name);
    set_state(transaction, host, state, "a test");
  }
  Lease start_run(const std::string& name) {
    put(name, HostState::validating);
    transaction.save_run({.id = name, .journal = {.hosts = {{name}}}});
    return transaction.grant_lease({name, name});
  }

  Campaign quarantine_by_campaign(const Strings& names) {
    Campaign campaign;
    campaign.id = CampaignBook(transaction).save(campaign);
    transaction.act_as(campaign.actor());
    for (const std::string& name : names) {
      CampaignBook(transaction).touch(campaign, name);
      put(name, HostState::quarantined);
      transaction.save_ticket({.host = name, .course = {.campaign = campaign.id}});
    }
    transaction.act_as("ann");
    return campaign;
  }
  Strings states() {
    Strings names;
    for (const Host& host : transaction.hosts()) {
      names.push_back(name_of(host.state));
    }
    return names;
  }

  Store store{path(), "ann"};
  Transaction transaction = store.write();
  WindowBook book{transaction};
  int64_t now_ms = parse_local_time("2026-03-23 12:00", "");  // a Monday
};

TEST_F(Windows, HostsAreHeldFromTheStartToTheEndAndKeepTheirPass) {
  const int64_t id = add({.rack = "R1", .start = "2026-03-23 14:00", .zone = "Europe/Berlin"});
  hold_host(transaction, "gpu2", {"bob", "his own"});
  pass(kHourMs - 1);
  EXPECT_THAT(held(), ElementsAre("gpu2"));
  pass(1);
  EXPECT_THAT(refusal([&] { allocate_host(transaction, "gpu1", "t"); }),
              HasSubstr("held by window 1: new cables (ann)"));
  change(id, WindowVerb::extend, {.by_s = 3600});
  EXPECT_EQ(book.take_news(9).at(0).held_until_ms, now_ms + (2 * kHourMs));
  pass(kHourMs);
  EXPECT_THAT(held(), ElementsAre("gpu1", "gpu2"));
  pass(kHourMs);
  EXPECT_THAT(held(), ElementsAre("gpu2"));
  EXPECT_EQ(allocate_host(transaction, "gpu1", "t").state, HostState::allocated);
  EXPECT_THAT(events(), ElementsAre("window.added", "hold.placed", "window.opened",
                                    "window.changed", "window.closed", "host.allocated"));
}

TEST_F(Windows, AHostThatWasWorkedOnMustPassAgainOnceItsLastWindowIsOver) {
  put("gpu3", HostState::allocated);
  const int64_t first = add({.pool = "Default"});
  add({.hosts = "GPU[2-3]", .length_s = 7200, .revalidates = true});
  change(first, WindowVerb::worked, {.hosts = "gpu[1-3]"});
  EXPECT_EQ(transaction.host("gpu1").state, HostState::unverified);
  pass(kHourMs);
  EXPECT_THAT(held(), ElementsAre("gpu2", "gpu3"));
  EXPECT_THAT(to_validate(), ElementsAre("gpu1"));
  pass(kHourMs);
  EXPECT_THAT(held(), IsEmpty());
  EXPECT_THAT(to_validate(), ElementsAre("gpu2"));
  EXPECT_EQ(transaction.host("gpu3").state, HostState::allocated);
  EXPECT_EQ(transaction.host("gpu4").state, HostState::available);
}

TEST_F(Windows, OpenTicketsWaitForTheNextWindowOfTheirHost) {
  transaction.save_ticket({.host = "gpu1"});
  Ticket worn{.host = "gpu2", .course = {.impact = Impact::degradation}};
  worn.id = transaction.save_ticket(worn);
  transaction.save_ticket({.host = "gpu3"});
  put("gpu1", HostState::quarantined);
  add({.rack = "r1", .start = "2026-04-01"});
  const int64_t id = add({.hosts = "gpu1,gpu2", .start = "2026-03-24"});
  const std::vector<Replacement> waiting = backlog(transaction, 0, 9);
  EXPECT_EQ(waiting.at(1).window, id);
  EXPECT_EQ(waiting.at(2).window, 0);
  pass(12 * kHourMs);
  worn.state = TicketState::closed;
  worn.closed_ms = now_ms;
  transaction.save_ticket(worn);
  const WindowView view = view_window(transaction, id);
  ASSERT_EQ(view.replacements.size(), 2);
  EXPECT_EQ(view.replacements.at(0).ticket, worn.id);
  pass(kHourMs);
  EXPECT_EQ(transaction.host("gpu1").state, HostState::quarantined);
  EXPECT_EQ(transaction.host("gpu2").state, HostState::unverified);
  EXPECT_THAT(to_validate(), ElementsAre("gpu2"));
}

TEST_F(Windows, ARunUnderWayIsAbortedAndItsRollbackFreesNoHostThatWasWorkedOn) {
  const Lease ends = start_run("gpu1");
  start_run("gpu2");
  const int64_t id = add({.rack = "r1", .revalidates = true});
  EXPECT_THAT(transaction.abort_request("gpu1"), HasSubstr("maintenance window 1"));
  EXPECT_THAT(view_window(transaction, id).busy_hosts, ElementsAre("gpu1", "gpu2"));
  change(id, WindowVerb::close);
  EXPECT_EQ(window(id).state, WindowState::closing);
  transaction.end_lease(ends);
  put("gpu1", HostState::available);
  pass(kHourMs);
  EXPECT_EQ(window(id).state, WindowState::ended);
  EXPECT_THAT(to_validate(), ElementsAre("gpu1"));
  EXPECT_THAT(held(), ElementsAre("gpu2"));
}

TEST_F(Windows, VoidingACampaignFreesNoHostThatWasWorkedOn) {
  Campaign campaign = quarantine_by_campaign({"gpu1", "gpu2", "gpu3", "gpu4"});
  add({.hosts = "gpu1", .length_s = 60, .revalidates = true});
  change(add({.hosts = "gpu2"}), WindowVerb::worked, {.hosts = "gpu2"});
  PartBook(transaction).save({.serial = "P1", .kind = "psu", .state = PartState::spare});
  use_spare(transaction, "P1", {.host = "gpu3"});
  pass(60'000);
  EXPECT_THAT(to_validate(), IsEmpty());
  campaigns::restore_some(transaction, campaign, now_ms);
  EXPECT_THAT(states(), ElementsAre("unverified", "unverified", "unverified", "available"));
  EXPECT_THAT(to_validate(), ElementsAre("gpu1"));
  pass(kHourMs);
  EXPECT_THAT(to_validate(), ElementsAre("gpu2"));
}

TEST_F(Windows, AChangeOfPartsDoesNotKeepTheVoidedPassOfACampaign) {
  put("gpu1", HostState::unverified);
  Campaign campaign = quarantine_by_campaign({});
  CampaignBook(transaction).touch(campaign, "gpu1");
  transaction.act_as(campaign.actor());
  put("gpu1", HostState::available);
  transaction.act_as("ann");
  PartBook(transaction).save({.serial = "P1", .kind = "psu", .state = PartState::spare});
  use_spare(transaction, "P1", {.host = "gpu1"});
  campaigns::restore_some(transaction, campaign, now_ms);
  EXPECT_EQ(transaction.host("gpu1").state, HostState::unverified);
}

TEST_F(Windows, ItsHoldIsNotLiftedByHand) {
  add({.hosts = "gpu1"});
  hold_host(transaction, "gpu1", {"bob", "his own"});
  unhold_host(transaction, "gpu1", "bob");
  EXPECT_THAT(refusal([&] { unhold_host(transaction, "GPU1", "window 1"); }),
              HasSubstr("`requal window close 1`"));
  EXPECT_THAT(held(), ElementsAre("gpu1"));
}

TEST_F(Windows, OneThatRecursKeepsItsLocalTimeAndHasItsTasksDueEachTime) {
  const int64_t id = add({.rack = "r1",
                          .cron = "0 22 * * mon",
                          .zone = "Europe/Berlin",
                          .tasks = {"Clean the filters", "Check the coolant"}});
  pass(9 * kHourMs);
  change(id, WindowVerb::done, {.task = "clean the FILTERS", .note = "dusty"});
  pass(kHourMs);
  EXPECT_THAT(window(id).occasions.at(0).tasks_left, ElementsAre("Check the coolant"));
  EXPECT_EQ(format_time(window(id).starts_ms), "2026-03-30T20:00:00.000Z");
  change(id, WindowVerb::done, {.task = "2"});
  EXPECT_THAT(window(id).occasions.at(0).tasks_left, IsEmpty());
  change(id, WindowVerb::close);
  pass((14 * kDayMs) - (2 * kHourMs));
  EXPECT_THAT(held(), ElementsAre("gpu1", "gpu2"));
  EXPECT_EQ(window(id).occasions.size(), 2);
  EXPECT_TRUE(window(id).tasks.at(0).is_due);
  change(id, WindowVerb::cancel);
  EXPECT_EQ(window(id).state, WindowState::cancelled);
  pass(7 * kDayMs);
  EXPECT_THAT(held(), IsEmpty());
}

TEST_F(Windows, AfterDaysWithNoServerWhatIsOverIsMissedAndWhatIsUnderWayOpens) {
  const int64_t once = add({.rack = "r1", .start = "2026-03-24"});
  const int64_t daily = add({.rack = "r2", .cron = "30 11 * * *"});
  pass(5 * kDayMs);
  EXPECT_EQ(window(once).state, WindowState::ended);
  EXPECT_EQ(window(daily).ends_ms, now_ms + (kHourMs / 2));
  EXPECT_THAT(held(), ElementsAre("gpu3", "gpu4"));
  EXPECT_THAT(events(), ElementsAre("window.added", "window.added", "window.missed",
                                    "window.missed", "window.opened"));
}

TEST_F(Windows, OneThatEndsWhileItOpensLetsGoOfAllThatItTook) {
  add_hosts(transaction, 500, HostState::available);
  add_window(transaction, {.reason = "r", .pool = "default", .length_s = 60}, now_ms);
  step_windows(transaction, now_ms);
  EXPECT_EQ(held().size(), 200);
  pass(kHourMs);
  EXPECT_THAT(held(), IsEmpty());
}

TEST_F(Windows, WrongRequestsAndDryRunsChangeNothing) {
  for (const auto& each : std::vector<std::pair<WindowRequest, std::string>>{
           {{}, "needs a pool, a rack or a list"},
           {{.pool = "trainig"}, "no host in pool trainig"},
           {{.hosts = "gpu[1-5]"}, "no host named 'gpu5'"},
           {{.hosts = "gpu[1-10001]"}, "from 1 to 10000 hosts"},
           {{.rack = "r1", .hosts = "gpu3"}, "gpu3 is not in rack r1"},
           {{.rack = "r1", .start = "2026-03-22"}, "which is past"},
           {{.rack = "r1", .cron = "@hourly"}, "would last until the next"},
           {{.rack = "r1", .zone = "Mars/Olympus"}, "is no time zone"},
           {{.rack = "r1", .length_s = 1e9}, "from 1 s to 30 d"}}) {
    EXPECT_THAT(refusal([&] { add(each.first); }), HasSubstr(each.second));
  }
  add({.rack = "r1", .dry_run = true});
  EXPECT_THAT(events(), IsEmpty());
  const int64_t id = add({.rack = "r1"});
  change(id, WindowVerb::cancel, {.dry_run = true});
  change(id, WindowVerb::worked, {.hosts = "gpu1", .dry_run = true});
  EXPECT_THAT(refusal([&] { change(id, WindowVerb::worked, {.hosts = "gpu1,gpu3"}); }),
              HasSubstr("does not hold gpu3"));
  EXPECT_EQ(window(id).state, WindowState::open);
  EXPECT_EQ(transaction.host("gpu1").state, HostState::available);
}

class ServedWindows : public ServerTest {
 protected:
  void enrol(int count) const {
    Store opened = store();
    Transaction transaction = opened.write();
    add_hosts(transaction, count, HostState::allocated);
    transaction.commit();
  }
  Answer remotely(Strings arguments) const {
    arguments.insert(arguments.end(), {"--server", url()});
    return ok(arguments);
  }
  [[nodiscard]] remediation::State engine_state() const {
    Store opened = store();
    Transaction transaction = opened.read();
    return remediation::load_state(transaction);
  }
  [[nodiscard]] int64_t muted_hosts() const {
    const remediation::State state = engine_state();
    return std::ranges::count_if(
        state.hosts, [](const auto& each) { return each.second.muted_until_ms > unix_now_ms(); });
  }
  [[nodiscard]] size_t events_of(const std::string& type) const {
    return std::ranges::count(store().read().events({.limit = 1000}), type,
                              &remediation::Event::type);
  }
  [[nodiscard]] std::vector<ValidationRequest> queued() const {
    Store opened = store();
    Transaction transaction = opened.read();
    return QueueBook(transaction).open();
  }
};

TEST_F(ServedWindows, AWindowFromBeforeTheServerMutesItsNodesUntilItIsClosed) {
  enrol(2);
  const Answer added = ok({"window", "add", "--hosts", "gpu1", "--for", "1h", "--reason", "fans",
                           "--task", "Swap the fans"});
  EXPECT_THAT(added.errors, HasSubstr("With no server"));
  EXPECT_EQ(ok({"host", "show", "gpu1"}).list("holds").size(), 1);
  serve("");
  ASSERT_TRUE(comes_true([&] { return muted_hosts() == 1; }));
  for (const std::string number : {"1", "2"}) {
    ok({"node", "place", "n" + number, "gpu" + number});
    send(token_for({"n" + number, "agent", "default", "n" + number}), "POST", health::kReportRoute,
         report("xid-79"));
  }
  remotely({"window", "done", "1", "1", "--note", "all six"});
  remotely({"window", "close", "1", "--dry-run"});
  EXPECT_EQ(remotely({"window", "list", "--host", "gpu1"}).list("windows").size(), 1);
  remotely({"window", "close", "1"});
  ASSERT_TRUE(shows("/v1/windows/1", R"("state":"ended")"));
  EXPECT_TRUE(comes_true([&] { return muted_hosts() == 0; }));
  EXPECT_THAT(get("/v1/windows/1"), HasSubstr("all six"));
  EXPECT_THAT(get("/v1/repairs"),
              AllOf(HasSubstr(R"("node":"n2")"), Not(HasSubstr(R"("node":"n1")"))));
  EXPECT_EQ(send(admin, "POST", "/v1/windows/9/cancel").status, 404);
}

TEST_F(ServedWindows, AHostThatWasWorkedOnIsQueuedForValidationAtTheEnd) {
  enrol(1);
  set_state("gpu1", HostState::available);
  ok({"host", "hold", "gpu1", "--reason", "so that no run starts"});
  serve("");
  remotely({"window", "add", "--rack", "r1", "--for", "1h", "--reason", "r", "--revalidate"});
  ASSERT_TRUE(shows("/v1/windows/1", R"("state":"open")"));
  remotely({"window", "cancel", "1"});
  EXPECT_TRUE(shows("/v1/queue", "so that no run starts"));
  EXPECT_THAT(get("/v1/queue"), HasSubstr("it was worked on in window 1"));
  EXPECT_EQ(state_of("gpu1"), "unverified");
}

TEST_F(ServedWindows, AHostWithAFatalEventInTheWindowIsValidatedAtItsEnd) {
  enrol(4);
  serve("");
  ok({"node", "place", "gpu3", "gpu3"});
  set_state("gpu1", HostState::available);
  set_state("gpu2", HostState::available);
  for (const char* host : {"gpu1", "gpu4"}) {  // so that no test VM is made
    Store opened = store();
    Transaction transaction = opened.write();
    Host record = transaction.host(host);
    record.uri.clear();
    transaction.save_host(record);
    transaction.commit();
  }
  set_state("gpu4", HostState::validating);
  remotely({"window", "add", "--pool", "default", "--for", "1h", "--reason", "r"});
  ASSERT_TRUE(comes_true([&] { return muted_hosts() == 4; }));
  for (const auto& [host, fault] :
       {std::pair{"gpu1", "xid-79"}, {"gpu2", "xid-13"}, {"gpu3", "xid-79"}, {"gpu4", "xid-79"}}) {
    auto sent = decode<health::AgentReport>(report(fault));
    sent.side = health::Side::host;
    send(token_for({.name = host, .role = "agent", .host = host}), "POST", health::kReportRoute,
         encode(sent));
  }
  EXPECT_EQ(state_of("gpu1"), "unverified");
  set_state("gpu4", HostState::available);  // as its aborted run rolls back
  EXPECT_EQ(events_of("validation.queued"), 0);
  remotely({"window", "close", "1"});
  ASSERT_TRUE(comes_true([&] { return events_of("validation.queued") == 2; }));
  EXPECT_EQ(state_of("gpu4"), "unverified");
  ASSERT_TRUE(comes_true([&] { return queued().empty(); }));
  Store opened = store();
  Transaction transaction = opened.read();
  EXPECT_THAT(must(QueueBook(transaction).find(1)).faults, ElementsAre("xid-79"));
  EXPECT_EQ(state_of("gpu2"), "available");
  EXPECT_THAT(get("/v1/windows/1"), HasSubstr(R"("nodes_to_validate":["gpu3"])"));
}

TEST_F(ServedWindows, ASpareWithAFatalEventInAWindowThatIsOverIsGivenBackUnverified) {
  enrol(2);
  set_state("gpu2", HostState::available);
  const health::FaultCatalog catalog;
  server::Core core(site, catalog);
  const auto pool = server::make_host_pool(core);
  ASSERT_EQ(must(pool->reserve("gpu1", "first", {})).host, "gpu2");
  pool->give_back("first");
  ASSERT_EQ(must(pool->reserve("gpu1", "second", {})).host, "gpu2");
  core.tell(remediation::HostMuted{"gpu2", unix_now_ms() + kHourMs});
  core.tell(remediation::Signalled{"", "gpu2", {"probe", "xid-79", "", "", unix_now_ms()}});
  core.write(
      [](server::Turn& turn) { queue::cancel(turn.store, 1, "it is allocated"); });  // at its end
  pool->give_back("second");
  EXPECT_EQ(state_of("gpu2"), "unverified");
  EXPECT_EQ(queued().at(0).host, "gpu2");
}

TEST_F(ServedWindows, AHostWhosePeerItTookIsQueuedAgainOnceItsRunHasEnded) {
  enrol(2);
  set_state("gpu1", HostState::unverified);
  ok({"host", "hold", "gpu1", "--reason", "so that no run starts"});
  Store opened = store();
  Transaction starting = opened.write();
  starting.save_run({.id = "run", .journal = {.hosts = {{"gpu1"}, {"gpu2"}}}});
  const Lease lease = starting.grant_lease({"gpu1", "run"});
  const Lease peers = starting.grant_lease({"gpu2", "run"});
  const int64_t now_ms = unix_now_ms();
  add_window(starting, {.reason = "r", .hosts = "gpu2", .length_s = 3600}, now_ms);
  step_windows(starting, now_ms);
  starting.end_lease(lease);
  starting.end_lease(peers);
  starting.save_run(
      {.id = "run", .journal = {.hosts = {{"gpu1"}}}, .verdict = Verdict::inconclusive});
  starting.commit();
  serve("");
  EXPECT_TRUE(shows("/v1/queue", "gpu1 is held by"));
}

TEST_F(ServedWindows, BareMetalThatWasWorkedOnIsNamedAsInNeedOfACampaign) {
  enrol(3);
  serve("");
  ok({"node", "place", "gpu1", "gpu1"});
  ok({"node", "place", "gpu2", "gpu2"});
  ok({"node", "place", "vm", "gpu3"});
  remotely({"window", "add", "--pool", "default", "--for", "1h", "--reason", "r", "--revalidate"});
  ASSERT_TRUE(shows("/v1/windows/1", R"("state":"open")"));
  EXPECT_THAT(dump_json(remotely({"window", "worked", "1", "gpu[2-3]"}).document),
              HasSubstr(R"("nodes_to_validate":["gpu2"])"));
  remotely({"window", "close", "1"});
  ASSERT_TRUE(shows("/v1/windows/1", R"("state":"ended")"));
  EXPECT_THAT(get("/v1/events"), HasSubstr(R"(needs a campaign: gpu2, gpu1")"));
}

TEST_F(ServedWindows, AServerThatIsKilledAsItOpensAndClosesThousandsOfHostsCarriesOn) {
  constexpr int kHosts = 2000;
  enrol(kHosts);
  serve("");
  Store watching = store();
  const auto kill_once = [&](bool is_held) {
    await([&] { return watching.read().holds("gpu1").empty() != is_held; });
    serve("");
  };
  remotely({"window", "add", "--pool", "default", "--for", "1h", "--reason", "power"});
  kill_once(true);
  ASSERT_TRUE(shows("/v1/windows/1", R"("state":"open")"));
  EXPECT_EQ(member(remotely({"window", "show", "1"}).document, "host_count"), kHosts);
  EXPECT_TRUE(comes_true([&] { return muted_hosts() == kHosts; }));
  remotely({"window", "close", "1"});
  kill_once(false);
  ASSERT_TRUE(shows("/v1/windows/1", R"("state":"ended")"));
  EXPECT_TRUE(comes_true([&] { return muted_hosts() == 0; }));
  Transaction transaction = watching.read();
  EXPECT_EQ(
      transaction.idle_hosts_like(transaction.host("gpu1"), HostState::allocated, kHosts).size(),
      kHosts);
  EXPECT_EQ(events_of("window.opened"), 1);
  EXPECT_EQ(events_of("window.closed"), 1);
}

}  // namespace
}  // namespace requal::maintenance
