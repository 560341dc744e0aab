// Hosts through the API, with no VM.
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/store/part_records.hpp"
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/validation/recovery.hpp"

namespace requal {
namespace {

class HostLife : public ServerTest {
 protected:
  void start_server() {
    serve("requests_a_second: 100000");
    boss = token_for({"boss", "admin"});
    technician = token_for({"kim", "operator"});
  }
  HttpResponse post(const std::string& token, const std::string& path,
                    const json::object& body) const {
    return send(token, "POST", "/v1/" + path, dump_json(body));
  }
  void add(const std::string& name) const { ok({"host", "add", name, "--profile", "hgx-h100"}); }
  void in_store(const std::function<void(Transaction&)>& change) const {
    Store opened = store();
    Transaction transaction = opened.write();
    change(transaction);
    transaction.commit();
  }
  // As a run leaves hosts whose test VMs it could not see gone.
  void leave_stuck(const Strings& hosts) const {
    in_store([&](Transaction& transaction) {
      requal::Run run{.id = "r1", .journal = {.step = Step::held}, .order = "{}"};
      for (const std::string& host : hosts) {
        run.journal.hosts.push_back({.name = host, .may_have_vm = true});
      }
      transaction.save_run(run);
      for (const std::string& host : hosts) {
        transaction.grant_lease({.host = host, .run_id = run.id});
        transaction.place_hold(host, {hold_owner(run.id), "no answer"});
      }
    });
  }

  std::string boss;
  std::string technician;
};

TEST_F(HostLife, NoTokenNamesAFileOrAProgramByAnyRoute) {
  const std::string profile = write("own.yaml", ok({"profile", "show", "lab"}).text("text"));
  ok({"host", "add", "keyed", "--profile", profile, "--uri",
      "qemu+ssh://a.invalid/system?keyfile=k"});
  start_server();
  for (const auto& [field, value] : {std::pair<std::string, std::string>{"uri", "qemu:///embed"},
                                     {"uri", "qemu+ssh://b.invalid/system?command=tool"},
                                     {"profile", write("other.yaml", slurp(profile))},
                                     {"profile", "other.yaml"}}) {
    json::object fields{{"profile", "lab"}, {"uri", ""}};
    fields[field] = value;
    const std::string csv = fmt::format("name,profile,uri\nnew,{},{}\n", as_text(fields["profile"]),
                                        as_text(fields["uri"]));
    EXPECT_EQ(post(boss, "sheets/hosts", {{"text", csv}, {"folder", path().string()}}).status, 400);
    EXPECT_EQ(post(boss, "hosts/keyed/set", fields).status, 400) << value;
    fields["name"] = "new";
    EXPECT_EQ(post(boss, "hosts", fields).status, 400) << value;
  }
  EXPECT_EQ(
      post(boss, "pools/p/set", {{"plan", write("p.yaml", "checks: [inventory]").string()}}).status,
      400);
  EXPECT_THAT(post(boss, "hosts", {{"name", "vm"}, {"profile", "lab"}, {"emulated", true}}).body,
              HasSubstr("there is no lab"));
  EXPECT_EQ(ok({"host", "list"}).list("hosts").size(), 1);
  EXPECT_THAT(post(boss, "sheets/hosts", {{"text", get("/v1/sheets/hosts")}}).body,
              HasSubstr(R"("unchanged":1)"));
  // The state folder's owner may, through its server too.
  EXPECT_EQ(
      ok({"host", "add", "here", "--profile", "own.yaml", "--uri", kEmbeddedUri}).text("profile"),
      profile);
}

TEST_F(HostLife, ATechnicianCannotExposeOrDestroyData) {
  ok({"lab", "up"});
  ok({"host", "hold", "lab-1", "--reason", "no VM"});
  ok({"host", "vacate", "lab-1"});
  start_server();
  const json::object waiver{{"check", "Storage-Erase"}, {"reason", "shredded"}};
  const json::object discard{{"pool", "lab"}, {"discarded_serials", json::array{"LAB1-NVME0"}}};
  EXPECT_EQ(post(technician, "hosts/lab-1/waive", waiver).status, 403);
  EXPECT_EQ(post(technician, "permits", discard).status, 403);
  EXPECT_EQ(post(technician, "permits", {{"pool", "lab"}, {"kinds", json::array{"hca"}}}).status,
            200);
  EXPECT_EQ(post(boss, "hosts/lab-1/waive", waiver).status, 200);
  EXPECT_EQ(post(boss, "permits", discard).status, 200);
}

TEST_F(HostLife, AHoldLetsThroughOnlyAnOwnerWhoAskedForThat) {
  ok({"lab", "up"});
  start_server();
  const auto rehearse = [&](const std::string& token) {
    return call({"qualify", "lab-1", "--dry-run", "--server", url(), "--token-file",
                 write("token", token)});
  };
  post(technician, "hosts/lab-1/hold", {{"reason", "testing"}});
  EXPECT_THAT(rehearse(technician).errors, HasSubstr("held by kim"));
  post(technician, "hosts/lab-1/hold", {{"reason", "testing"}, {"allows_qualify", true}});
  EXPECT_EQ(rehearse(technician).status, 0);
  EXPECT_THAT(rehearse(boss).errors, HasSubstr("held by kim"));
  set_state("lab-1", HostState::available);
  EXPECT_EQ(post(technician, "hosts/lab-1/allocate", {{"tenant", "t"}}).status, 409);
  post(boss, "hosts/lab-1/hold", {{"reason", "chassis open"}});
  EXPECT_THAT(rehearse(technician).errors, HasSubstr("held by boss"));
}

TEST_F(HostLife, AServerCommitsNothingForAClientThatHasLeft) {
  add("a");
  start_server();
  {
    Store opened = store();
    const Transaction blocker = opened.write();
    EXPECT_THROW(HttpClient({.endpoint = at})
                     .send({"POST",
                            "/v1/hosts/a/hold",
                            {{"authorization", "Bearer " + boss}},
                            R"({"reason":"x"})"},
                           Deadline(Seconds(1))),
                 std::runtime_error);
  }
  EXPECT_EQ(ok({"host", "hold", "a", "--reason", "y"}).list("holds").size(), 1);
}

TEST_F(HostLife, AStuckRunIsGivenUpOnlyForAHostThatIsGone) {
  add("a");
  add("peer");
  leave_stuck({"a", "peer"});
  EXPECT_THAT(refused({"host", "unhold", "a", "--owner", "run r1"}), HasSubstr("retire --gone"));
  EXPECT_THAT(refused({"host", "retire", "a", "--reason", "fire", "--dry-run"}),
              HasSubstr("--gone"));
  EXPECT_THAT(ok({"host", "retire", "a", "--reason", "fire", "--gone"}).list("holds"), IsEmpty());
  EXPECT_EQ(store().read().run("r1").verdict, Verdict::inconclusive);
  EXPECT_EQ(store().read().run("r1").journal.step, Step::held);
  EXPECT_THAT(store().read().leased_hosts(), ElementsAre("peer"));
  EXPECT_THAT(refused({"host", "remove", "a"}), HasSubstr("peer"));
  ok({"host", "retire", "peer", "--reason", "fire", "--gone"});
  EXPECT_EQ(store().read().run("r1").journal.step, Step::finished);
  ok({"host", "remove", "a"});
}

TEST_F(HostLife, NodesAlertsTicketsTokensAndSchedulesFollowANewName) {
  ok({"lab", "up", "--hosts", "3"});
  start_server();
  const std::string agent = token_for({.name = "agent", .role = "agent", .host = "lab-2"});
  const std::string host_report = encode(health::AgentReport{
      .side = health::Side::host,
      .boot_id = "first",
      .episodes = {{.number = 1, .fault = "xid-79", .device = "0000:3b:00.0", .count = 1}}});
  set_state("lab-3", HostState::allocated);
  ok({"node", "place", "vm", "lab-3"});
  ok({"ticket", "open", "lab-2", "--summary", "a fan rattles"});
  const std::string key = ok({"ticket", "show", "1"}).text("key");
  ASSERT_EQ(send(agent, "POST", health::kReportRoute, host_report).status, 204);
  in_store([](Transaction& it) {
    CampaignBook(it).save(
        CampaignSchedule{.name = "s", .spec = {.hosts = "lab-[1-3]"}, .next_ms = INT64_MAX});
  });
  const fs::path folder = site.host_dir(store().read().host("lab-2"));

  ok({"host", "hold", "lab-1", "--reason", "no VM"});
  in_store([](Transaction& it) {
    QueueBook(it).save({.host = "lab-1", .choices = {.peers = {"LAB-2"}}});
  });
  ok({"host", "rename", "lab-2", "b"});
  ok({"host", "rename", "lab-3", "c"});
  serve("");
  EXPECT_EQ(ok({"node", "show", "vm"}).text("host"), "c");
  EXPECT_THAT(get("/v1/hosts/b"), HasSubstr("0000:3b:00.0"));
  EXPECT_THAT(get("/v1/hosts/b/timeline"),
              AllOf(HasSubstr("host added"), HasSubstr("host renamed")));
  EXPECT_EQ(ok({"ticket", "show", "1"}).text("key"), key);
  EXPECT_EQ(send(agent, "POST", health::kReportRoute, host_report).status, 204);
  EXPECT_THAT(get("/v1/alerts"), Not(HasSubstr("lab-2")));
  in_store([](Transaction& it) {
    EXPECT_EQ(CampaignBook(it).schedules().at(0).spec.hosts, "lab-1,b,c");
  });
  in_store([](Transaction& it) {
    EXPECT_THAT(QueueBook(it).open().at(0).choices.peers, ElementsAre("b"));
  });
  EXPECT_EQ(site.host_dir(store().read().host("b")), folder);
  EXPECT_THAT(ok({"lab", "up", "--hosts", "3"}).list("hosts"), ElementsAre("lab-1", "b", "c"));
  add("lab-2");
  EXPECT_NE(site.host_dir(store().read().host("lab-2")), folder);
}

TEST_F(HostLife, ARemovedHostLeavesItsPartsAndNoToken) {
  add("a");
  in_store([](Transaction& it) {
    PartBook(it).save({.serial = "S1", .kind = "psu", .state = PartState::installed, .host = "a"});
  });
  start_server();
  const std::string agent = token_for({.name = "agent", .role = "agent", .host = "a"});
  set_state("a", HostState::allocated);
  ok({"node", "place", "vm", "a"});
  set_state("a", HostState::unverified);
  EXPECT_THAT(refused({"host", "remove", "a"}), HasSubstr("the node default/vm"));
  EXPECT_THAT(refused({"host", "retire", "a", "--reason", "x"}), HasSubstr("the node default/vm"));
  ok({"host", "retire", "a", "--reason", "x", "--gone"});
  EXPECT_EQ(ok({"node", "show", "vm"}).text("host"), "");
  ok({"host", "remove", "a"});
  EXPECT_EQ(ok({"part", "show", "S1"}).text("state"), "removed");
  add("a");
  EXPECT_EQ(send(agent, "POST", health::kReportRoute, report("")).status, 401);
}

TEST_F(HostLife, ACommandThatDiedBlocksNoRename) {
  add("a");
  ProcessIdentity dead = this_process();
  dead.start_ticks = "1";
  in_store([&](Transaction& it) {
    QueueBook(it).save({.host = "a", .owner = dead, .state = RequestState::running});
  });
  ok({"host", "rename", "a", "b"});
  EXPECT_THAT(ok({"queue", "list"}).list("validations"), IsEmpty());
}

TEST_F(HostLife, NewNodesAndSerialsHoldNoListOrHiddenCharacter) {
  add("a");
  set_state("a", HostState::allocated);
  EXPECT_THAT(refused({"node", "place", "w[1-9]", "a"}), HasSubstr("square bracket"));
  EXPECT_THAT(
      refused({"token", "create", "t", "--role", "agent", "--cluster", "default", "--node", "w,x"}),
      HasSubstr("no comma"));
  EXPECT_THAT(refused({"spare", "add", "S\u200E1", "--kind", "psu"}), HasSubstr("U+200E"));
}

TEST_F(HostLife, NamesThatAnEarlierReleaseStoredAreListedExportedAndRenamed) {
  const std::string name = "gpu[1],\xE2\x80\xAE/x";
  in_store([&](Transaction& it) {
    it.save_host({.name = name, .profile = "hgx-h100", .pool = "a,b", .rack = "[r]"});
    it.place_hold(name, {"ann, kim", "old"});
  });
  for (const bool has_server : {false, true}) {
    if (has_server) {
      start_server();
    }
    EXPECT_EQ(text_member(ok({"host", "list"}).list("hosts").at(0), "name"), name);
    ok({"host", "export", "all.csv"});
    EXPECT_EQ(ok({"host", "import", "all.csv"}).document.at("unchanged"), 1);
    ok({"pool", "set", "a,b", "--erase"});
    ok({"host", "unhold", name, "--owner", "ann, kim", "--dry-run"});
    ok({"host", "rename", name, "gpu1", "--dry-run"});
  }
  EXPECT_EQ(ok({"host", "rename", name, "gpu1"}).text("rack"), "[r]");
}

}  // namespace
}  // namespace requal
