// From a guest's Xid to a revalidated host, on real parts.
#include "orchestrator/lab/tenant.hpp"
#include "orchestrator/remediation/schedulers/testing.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "orchestrator/validation/vm/tenant_protocol.hpp"
#include "platform/http_testing.hpp"

namespace requal {
namespace {

class Story : public ServerTest {
 protected:
  void SetUp() override { ok({"lab", "up", "--hosts", "2"}); }
  void TearDown() override {
    agents.clear();
    ServerTest::TearDown();
    ok({"lab", "down"});
  }

  // It ends with the repair approved, and waiting for the node's job.
  void begin(const std::string& scheduler) {
    set_state("lab-1", HostState::allocated);
    set_state("lab-2", HostState::available);
    lab::start_tenant(site, "lab-1", "worker");
    settings =
        fmt::format("clusters:\n  c:\n    {}\n    libvirt: {{image: {}, shutdown_deadline: 5 s}}",
                    scheduler, dump_json(to_json(lab::tenant_image(site))));
    serve(settings);
    ok({"node", "place", "worker", "lab-1"});
    for (const std::string host : {"lab-1", "lab-2"}) {
      agents.push_back(std::make_unique<Process>(lab::host_agent_command(
          site, host, url(),
          write(host, token_for({.name = host, .role = "agent", .host = host})))));
    }
    lab::lose_gpu(site, "lab-1", "worker");
    ASSERT_TRUE(shows("/v1/events", "node.cordoned", kLimit));
    EXPECT_EQ(ok({"repair", "approve", "1"}).text("action"), "migrate");
    ASSERT_TRUE(shows("/v1/events", "it waits for jobs until"));
  }

  void expect_the_happy_end() {
    ASSERT_TRUE(shows("/v1/repairs/1", R"("phase":"done")", Seconds(300))) << get("/v1/repairs/1");
    EXPECT_EQ(ok({"node", "show", "worker"}).text("host"), "lab-2");
    EXPECT_THAT(lab::run_in_tenant(site, "lab-2", "worker", {"dmesg"}), Not(HasSubstr("Xid")));
    ASSERT_TRUE(shows("/v1/events", "validation.passed", Seconds(400)));
    EXPECT_THAT(get("/v1/events"),
                testing::ContainsRegex(R"("not_checked":\[[^]]*"cables and switch)"));
    EXPECT_EQ(state_of("lab-1"), "available");
    EXPECT_EQ(state_of("lab-2"), "allocated");
    EXPECT_EQ(ticket_count(), 0);
    EXPECT_TRUE(shows("/v1/events", "node.uncordoned"));
    EXPECT_TRUE(comes_true(
        [&] { return list_folder(site.host_dir({.name = "lab-1"}) / kVolumesFolder).empty(); }));
  }

  std::string settings;
  std::vector<std::unique_ptr<Process>> agents;
};

TEST_F(Story, OnKubernetesALostGpuEndsInARebuiltNodeAndARevalidatedHost) {
  LocalKubernetes cluster;
  cluster.add_node("worker");
  cluster.add_pod("worker", "training", 8);
  cluster.add_pod("worker", "web", 0);
  ASSERT_NO_FATAL_FAILURE(
      begin(fmt::format("kubernetes: {{kubeconfig: '{}'}}", cluster.kubeconfig().string())));
  EXPECT_THAT(dump_json(cluster.node("worker").at("spec")), HasSubstr(R"("unschedulable":true)"));
  EXPECT_THAT(cluster.finish_deletions(), IsEmpty());
  cluster.end_pod("training", 0);
  EXPECT_TRUE(comes_true([&] { return is_one_of("web", cluster.finish_deletions()); }));
  ASSERT_TRUE(shows("/v1/events", "repair.acting"));
  serve(settings);  // which kills the one that is acting
  expect_the_happy_end();
  EXPECT_THAT(dump_json(cluster.node("worker").at("spec")), Not(HasSubstr("unschedulable")));
}

TEST_F(Story, OnSlurmALostGpuEndsInARebuiltNodeAndARevalidatedHost) {
  const LocalSlurm cluster({"worker"});
  const std::string job = cluster.submit("worker", "sleep 900");
  ASSERT_NO_FATAL_FAILURE(
      begin(fmt::format("slurm: {{conf: '{}', interval: 1 s}}", cluster.conf().string())));
  EXPECT_THAT(cluster.state("worker"), HasSubstr("DRAIN"));
  EXPECT_EQ(cluster.job(job, "State"), "RUNNING");
  ok({"repair", "approve", "1", "--skip-wait"});
  expect_the_happy_end();
  EXPECT_EQ(cluster.job(job, "RestartCnt"), "1");
  EXPECT_THAT(cluster.state("worker"), Not(HasSubstr("DRAIN")));
}

TEST_F(Story, InTheDemoAHostWithABadDriveGetsATicketInstead) {
  const Answer demo = ok({"lab", "demo", "--bad-drive"});
  EXPECT_EQ(demo.text("host_state"), "quarantined");
  EXPECT_THAT(demo.text("ticket"), HasSubstr("LAB1-NVME1"));
  EXPECT_THAT(demo.dump(), AllOf(HasSubstr("validation.queued"), HasSubstr("validation.failed")));
}

TEST_F(Story, ASitesOwnControlPlaneVacatesAHostAndATechnicianQualifiesOneThroughTheServer) {
  serve("");
  set_state("lab-1", HostState::allocated);
  EXPECT_THAT(refused({"qualify", "lab-1", "--server", url()}), HasSubstr("only a vacant host"));
  ok({"pool", "set", "lab", "--plan",
      write("short.yaml", "version: 1\nchecks: [storage-smart]\nend: true")});
  EXPECT_EQ(ok({"host", "vacate", "lab-1", "--tenant", "ann", "--server", url()}).document.at("id"),
            1);
  ASSERT_TRUE(shows("/v1/hosts/lab-1/validations/1", R"("host_state":"available")", kLimit));
  EXPECT_EQ(ok({"host", "vacate", "lab-1", "--tenant", "ann", "--server", url()}).document.at("id"),
            0);
  ok({"lab", "fault", "lab-2", "smart-warning"});
  const Answer failed = call({"qualify", "lab-2", "--server", url()});
  EXPECT_EQ(failed.status, 1) << failed.dump();
  EXPECT_EQ(failed.document.at("ticket"), 1);
  EXPECT_THAT(failed.failures(), Contains(HasSubstr("LAB2-NVME1")));
}

// A site's control plane, which has a token and a webhook, and no shell on the server.
class ControlPlane : public Story {
 protected:
  json::value ask(const std::string& method, const std::string& path, const json::object& body = {},
                  int status = 200) const {
    const HttpResponse response = send(token, method, "/v1/" + path, dump_json(body));
    EXPECT_EQ(response.status, status) << path << ": " << response.body;
    return parse_json(response.body);
  }
  // The next event of this type, after the last that was awaited.
  json::value await_event(const std::string& type) {
    json::value found;
    EXPECT_TRUE(comes_true(
        [&] {
          const std::scoped_lock lock(mutex);
          for (; found.is_null() && !heard.empty(); heard.erase(heard.begin())) {
            found = text_member(heard.front(), "type") == type ? heard.front() : json::value();
          }
          return !found.is_null();
        },
        kLimit))
        << type;
    EXPECT_EQ(text_member(found, "host"), "gpu1") << type;
    return found;
  }

  std::string token;
  std::mutex mutex;  // guards the next
  std::vector<json::value> heard;
  const LocalServer receiver{[this](const HttpRequest& request) {
    const std::scoped_lock lock(mutex);
    heard.push_back(parse_json(request.body));
    return HttpResponse{};
  }};
};

TEST_F(ControlPlane, RunsAHostsWholeLifeWithHttpAndWebhooksAlone) {
  write("secret", "whsec_" + to_base64("0123456789abcdef"));
  serve(fmt::format("webhooks: {{own: {{url: '{}/', secret_file: secret}}}}", receiver.url()));
  token = token_for({"plane", "admin"});

  ask("PUT", "plans/short", {{"text", "checks: [inventory, storage-verify]"}});
  ask("POST", "pools/new/set", {{"plan", "short"}});
  ask("POST", "hosts", {{"name", "gpu1"}, {"profile", "lab"}, {"pool", "new"}, {"emulated", true}},
      201);
  await_event("host.added");
  EXPECT_THAT(
      dump_json(ask("POST", "permits", {{"pool", "new"}, {"drive_models", json::array{"*"}}})),
      HasSubstr("LAB3-NVME1"));
  ask("POST", "pools/new/allocate", {{"tenant", "ann"}}, 409);
  ask("POST", "hosts/gpu1/qualify", {}, 202);
  EXPECT_EQ(await_event("validation.passed").at("data").at("host_state"), "available");

  EXPECT_EQ(ask("POST", "pools/new/allocate", {{"tenant", "ann"}}).at("name"), "gpu1");
  EXPECT_EQ(await_event("host.allocated").at("data").at("tenant"), "ann");
  ask("POST", "hosts/gpu1/vacate", {{"tenant", "ann"}}, 202);
  const json::value passed = await_event("validation.passed").at("data");
  EXPECT_EQ(passed.at("host_state"), "available");
  EXPECT_THAT(send(token, "GET", "/v1/runs/" + text_member(passed, "run")).body,
              HasSubstr("storage-erase"));

  ask("POST", "tickets", {{"host", "gpu1"}, {"summary", "a fan rattles"}}, 201);
  await_event("ticket.opened");
  ask("POST", "hosts/gpu1/hold", {{"reason", "chassis open"}});
  EXPECT_EQ(await_event("hold.placed").at("actor"), "plane");
  ask("POST", "pools/new/allocate", {{"tenant", "bob"}}, 409);
  ask("POST", "hosts/gpu1/retire", {{"reason", "not worth a fan"}});
  await_event("host.retired");
  EXPECT_EQ(parse_json(send(token, "GET", "/v1/hosts/gpu1/runs").body).at("runs").as_array().size(),
            2);
  ask("DELETE", "hosts/gpu1", {}, 409);
  ask("POST", "tickets/1/close", {{"note", "scrapped"}});
  await_event("ticket.closed");
  ask("DELETE", "hosts/gpu1");
  await_event("host.removed");
  EXPECT_EQ(send(token, "GET", "/v1/hosts/gpu1").status, 404);
}

}  // namespace
}  // namespace requal
