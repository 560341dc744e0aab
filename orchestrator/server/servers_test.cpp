// Real `requal serve` processes on one real PostgreSQL.
#include "orchestrator/remediation/providers/testing.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/store/roster_records.hpp"
#include "orchestrator/store/testing.hpp"
#include "orchestrator/validation/vm/tenant_vm.hpp"
#include "platform/http_testing.hpp"

namespace requal {
namespace {

using testing::SizeIs;

// It notes "SERVER CLUSTER FENCE", acts, and ends when its server is let go. In the cluster `safe`
// it acts once for each key, as `repeats_safely` promises; in any other, at each call.
constexpr const char* kProvider = R"sh(
order=$(cat)
member() { echo "$order" | sed "s/.*\"$1\":\"\{0,1\}\([^\",}]*\).*/\1/"; }
server=$(basename "$REQUAL_STATE")
if [ "$(member cluster)" != safe ] || mkdir "$(member key)"; then echo "$@" >>effects; fi
echo "$server $(member cluster) $(member fence)" >>calls
until [ -e "let-go-$server" ]; do sleep 0.02; done
echo >>"ended-$server"
)sh";

// Requests go to the server that was last named to `talk_to`.
class Servers : public ServerTest {
 protected:
  Servers() {
    site.state_dir = *this / "one";
    script("provider", kProvider);
    for (const char* file : {"calls", "effects"}) {
      write(file, "");
    }
  }
  void TearDown() override {
    for (const auto& [name, each] : servers) {
      EXPECT_FALSE(HasFailure()) << name << ":\n" << slurp(*this / (name + ".log"));
    }
    servers.clear();
  }

  void start(const std::string& name, const std::string& more = "takeover: 2 s") {
    const fs::path state = *this / name;
    sql::write_location(state, sql::PostgresLocation{.url = postgres.url(), .stall_limit_s = 1});
    const fs::path config = write(name + ".yaml", fmt::format(R"(version: 1
requests_a_second: 100000
clusters:
  safe: {{command: {{command: ./provider, repeats_safely: true}}}}
  once: {{command: {{command: ./provider}}}}
{}
end: true)",
                                                              more));
    servers
        .try_emplace(name,
                     command({"serve", "--listen", describe(Endpoint{"127.0.0.1", free_port()}),
                              "--config", config})
                         .argv,
                     *this / (name + ".log"), Strings{"REQUAL_STATE=" + state.string()})
        .first->second.await([&] { return fs::exists(state / api::LocalAccess::kFile); });
    talk_to(name);
  }
  void talk_to(const std::string& name) {
    site.state_dir = *this / name;
    const auto access = decode<api::LocalAccess>(slurp(site.state_dir / api::LocalAccess::kFile));
    at = parse_url(access.url).endpoint;
    admin = access.token;
  }
  [[nodiscard]] int pid() const {
    Store opened = store();
    Transaction transaction = opened.read();
    const std::vector<ServerEntry> all = RosterBook(transaction).servers();
    return all.at(std::ranges::find(all, url(), &ServerEntry::url) - all.begin()).process.pid;
  }

  // Each cluster has one node, which has its name.
  void tell(const std::string& cluster, const std::string& fault, const std::string& boot_id) {
    if (!agents.contains(cluster)) {
      agents[cluster] = token_for({cluster, "agent", cluster, cluster});
    }
    EXPECT_EQ(send(agents[cluster], "POST", health::kReportRoute, report(fault, boot_id)).status,
              204);
  }
  void approve(int repair) {
    EXPECT_EQ(send(admin, "POST", fmt::format("/v1/repairs/{}/approve", repair)).status, 200);
  }
  [[nodiscard]] bool reaches(int repair, const std::string& phase) const {
    return shows(fmt::format("/v1/repairs/{}", repair), R"("phase":")" + phase, Seconds(30));
  }
  [[nodiscard]] Strings lines(const std::string& file) const {
    return split(slurp(*this / file), "\n");
  }
  [[nodiscard]] bool logs(const std::string& name, const std::string& text) const {
    return comes_true([&] { return contains(slurp(*this / (name + ".log")), text); }, Seconds(30));
  }
  [[nodiscard]] bool has_calls(size_t count) const {
    return comes_true([&] { return lines("calls").size() == count; }, Seconds(30));
  }

  // Server one is in the middle of the actions of repairs 1 and 2, and server two stands by.
  void begin_two_repairs() {
    start("one");
    for (size_t repair = 0; const char* cluster : {"safe", "once"}) {
      tell(cluster, "xid-119", "first");
      approve(static_cast<int>(++repair));
      ASSERT_TRUE(has_calls(repair));
    }
    start("two");
    talk_to("one");
  }
  void expect_takeover() {
    talk_to("two");
    ASSERT_TRUE(has_calls(3));
    const Strings first = split(lines("calls").at(0), " ");
    const Strings again = split(lines("calls").at(2), " ");
    EXPECT_THAT(again, ElementsAre("two", "safe", testing::Gt(first.at(2))));
    ASSERT_TRUE(reaches(2, "failed"));
    EXPECT_THAT(get("/v1/repairs/2"), HasSubstr("how far it got is not known"));
  }
  void expect_each_effect_once() {
    write("let-go-two", "");
    ASSERT_TRUE(reaches(1, "rejoining"));
    tell("safe", "", "second");
    EXPECT_TRUE(reaches(1, "done"));
    EXPECT_THAT(lines("effects"), ElementsAre("reboot safe", "reboot once"));
    EXPECT_THAT(lines("calls"), SizeIs(3));
    EXPECT_THAT(get("/v1/clusters/once/nodes/once"), HasSubstr("xid-119"));
    Strings actions;
    for (const AuditEntry& entry : store().read().audit_entries({.repair = 1})) {
      actions.push_back(entry.action);
    }
    for (const char* action : {"approved", "acting", "rejoining", "done"}) {
      EXPECT_THAT(actions, Contains(std::string("repair ") + action).Times(1));
    }
  }

  TestPostgres postgres;
  std::map<std::string, LoggedDaemon> servers;
  std::map<std::string, std::string> agents;
};

TEST_F(Servers, OneThatIsKilledInMidRepairLosesNothingAndNoActionTakesEffectTwice) {
  ASSERT_NO_FATAL_FAILURE(begin_two_repairs());
  const std::string last = token_for({"last", "agent", "safe", "last"});
  ASSERT_EQ(send(last, "POST", health::kReportRoute, report("xid-79")).status, 204);
  servers.erase("one");  // by SIGKILL
  ASSERT_NO_FATAL_FAILURE(expect_takeover());
  expect_each_effect_once();
  EXPECT_THAT(get("/v1/repairs/3"), HasSubstr("xid-79"));
  EXPECT_THAT(get("/v1/events"), HasSubstr("has died, and its work is taken over"));
}

TEST_F(Servers, OneThatIsFrozenInMidRepairStoresNothingOfItWhenItWakes) {
  ASSERT_NO_FATAL_FAILURE(begin_two_repairs());
  const int frozen = pid();
  kill(frozen, SIGSTOP);
  ASSERT_NO_FATAL_FAILURE(expect_takeover());
  write("let-go-one", "");
  ASSERT_TRUE(comes_true([&] { return slurp(*this / "ended-one") == "\n\n"; }));
  kill(frozen, SIGCONT);
  ASSERT_TRUE(logs("one", "no longer does the work of the site"));
  talk_to("one");
  EXPECT_THAT(get("/v1/events"), AllOf(HasSubstr("was silent for"), HasSubstr("is back")));
  EXPECT_THAT(get("/v1/repairs/1"), HasSubstr(R"("phase":"acting")"));
  EXPECT_THAT(get("/v1/repairs/2"), HasSubstr(R"("phase":"failed")"));
  expect_each_effect_once();
}

TEST_F(Servers, TheyShareTheClustersAndOneSendsTheWebhooksUntilItLeaves) {
  std::mutex mutex;
  Strings heard;
  const LocalServer receiver([&](const HttpRequest& request) {
    const std::scoped_lock lock(mutex);
    heard.push_back(text_member(parse_json(request.body), "type"));
    return HttpResponse{};
  });
  write("secret", "0123456789abcdef");
  const std::string more = fmt::format(
      "takeover: 3 s\nwebhooks: {{it: {{url: '{}', secret_file: secret, events: "
      "[repair.approved, server.left]}}}}",
      receiver.url());
  start("one", more);
  start("two", more);
  write("let-go-two", "");
  ASSERT_TRUE(logs("two", "does the work of the cluster once"));
  EXPECT_THAT(run_tool(command({"store", "show"}), kLimit),
              AllOf(HasSubstr("cluster safe, site"), Not(HasSubstr("hunter2"))));
  tell("once", "xid-119", "first");
  talk_to("one");
  EXPECT_THAT(get("/v1/alerts"), HasSubstr("xid-119"));
  approve(1);
  ASSERT_TRUE(reaches(1, "rejoining"));
  EXPECT_THAT(lines("calls"), ElementsAre(testing::StartsWith("two once")));

  // An event that is on its way at a stop is sent again.
  const std::vector<remediation::Event> events = store().read().events({});
  const int64_t approval =
      std::ranges::find(events, "repair.approved", &remediation::Event::type)->id;
  ASSERT_TRUE(comes_true([&] { return store().read().webhook_place("it") == approval; }));
  kill(pid(), SIGTERM);
  EXPECT_TRUE(comes_true([&] {
    const std::scoped_lock lock(mutex);
    return is_one_of("server.left", heard);
  }));
  const std::scoped_lock lock(mutex);
  EXPECT_THAT(heard, ElementsAre("repair.approved", "server.left"));
}

TEST_F(Servers, AnActionOutlastsARestartOfTheDatabase) {
  start("one");
  tell("once", "xid-119", "first");
  approve(1);
  ASSERT_TRUE(has_calls(1));
  postgres.stop();
  EXPECT_EQ(send(agents["once"], "POST", health::kReportRoute, report("xid-119")).status, 503);
  postgres.start();
  write("let-go-one", "");
  EXPECT_TRUE(reaches(1, "rejoining"));
  EXPECT_THAT(lines("effects"), ElementsAre("reboot once"));
}

TEST_F(Servers, CommandsMoveAStoreToPostgresAndRestoreItOnlyWithNoServer) {
  ok({"host", "add", "gpu1", "--profile", "lab"});
  EXPECT_EQ(ok({"store", "copy", postgres.url()}).document.at("rows").at("hosts"), 1);
  start("two");
  ok({"store", "backup", "backup.db"});
  ok({"host", "add", "gpu2", "--profile", "lab"});
  site.state_dir = *this / "one";
  EXPECT_THAT(refused({"store", "restore", "backup.db", "--replace"}), HasSubstr("stop it first"));
  servers.clear();
  EXPECT_THAT(ok({"host", "list"}).list("hosts"), SizeIs(2));
  ok({"store", "restore", "backup.db", "--replace"});
  EXPECT_THAT(ok({"host", "list"}).list("hosts"), SizeIs(1));
  EXPECT_THAT(ok({"store", "use", "sqlite"}).text("database"), HasSubstr("requal.db"));
  EXPECT_THAT(refused({"store", "use", "mysql://a:hunter2@/b"}), Not(HasSubstr("hunter2")));
}

using OneServer = ServerTest;

TEST_F(OneServer, PrunesByItsConfiguration) {
  Store opened = store();
  Transaction transaction = opened.write();
  for (const int64_t age_days : {9, 3, 0}) {
    transaction.add_event(
        {.at_ms = unix_now_ms() - (age_days * 86'400'000), .type = "node.placed"});
  }
  transaction.commit();
  EXPECT_EQ(ok({"store", "prune", "--events", "2d", "--dry-run"}).document.at("events"), 2);
  EXPECT_THAT(refused({"store", "prune", "--runs", "5 min"}), HasSubstr("--runs: "));
  serve("retention: {events: 7 Days, runs: forever}");
  EXPECT_TRUE(comes_true([&] { return opened.read().events({}).size() == 2; }));
  EXPECT_THAT(opened.read().audit_log("", 10), SizeIs(3));
}

TEST_F(OneServer, TheLibvirtProviderChangesNothingUnderALostLease) {
  lab::bring_up(site, 1, false);
  write("raw", std::string(512, 'x'));
  TenantVm vm(site.worker_of({.name = "lab-1"}), "n");
  vm.define(
      "<domain type='qemu'><name>n</name><memory>65536</memory><os><type>hvm</type></os></domain>");
  Store opened = store();
  Transaction transaction = opened.write();
  RosterBook book(transaction);
  book.grant(work_of("c"), "one");
  ActionOrder order{"k", Remedy::remove, "c", "n", "lab-1", "", "", book.leases().at(0).fence};
  book.grant(work_of("c"), "two");
  const int64_t newer = book.leases().at(0).fence;
  transaction.commit();
  const auto provider = make_libvirt_provider(settings_from("image: raw"), path(), site);
  EXPECT_THROW(provider->act(order, {}), LeaseLost);
  EXPECT_TRUE(vm.describe());
  order.fence = newer;
  provider->act(order, {});
  EXPECT_FALSE(vm.describe());
}

}  // namespace
}  // namespace requal
