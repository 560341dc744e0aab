#include <fcntl.h>

#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/server/api/testing.hpp"
#include "platform/http_testing.hpp"

namespace requal {
namespace {

class Api : public ServerTest {
 protected:
  void start(const std::string& more = "requests_a_second: 100000") {
    script("provider", "echo \"$@\" >>" + (*this / "acted").string());
    serve("clusters: {a: {command: {command: ./provider}}, b: {}}\n" + more);
  }
  std::string agent_of(const std::string& node, const std::string& cluster = "a") {
    return token_for({cluster + "-" + node, "agent", cluster, node});
  }
  void strike(const std::string& token, const std::string& fault,
              const std::string& boot_id = "first") {
    ASSERT_EQ(send(token, "POST", health::kReportRoute, report(fault, boot_id)).status, 204);
  }
};

TEST_F(Api, EveryRouteRefusesNoTokenEachWrongRoleAndAnotherCluster) {
  start();
  strike(agent_of("secret-node"), "xid-79");
  static_cast<void>(token_for({"secret-token", "viewer", "a"}));
  std::map<std::string, std::string> own;
  std::map<std::string, std::string> others;
  for (const std::string role : {"viewer", "operator", "approver", "admin", "detector", "agent"}) {
    own[role] = token_for({role, role, role == "agent" ? "a" : "", role == "agent" ? "n" : ""});
    others[role] = token_for({"other-" + role, role, "b", role == "agent" ? "n" : ""});
  }
  const std::string revoked = token_for({"revoked", "admin"});
  ok({"token", "revoke", "revoked"});
  const json::value document = parse_json(send("", "GET", "/openapi.json").body);
  Strings open;
  for (const auto& [pattern, operations] : as_object(member(document, "paths"))) {
    std::string path = pattern;
    for (const auto& [name, value] : {std::pair{"{cluster}", "a"},
                                      {"{id}", "1"},
                                      {"{other}", "2"},
                                      {"{node}", "secret-node"},
                                      {"{host}", "h"},
                                      {"{pool}", "p"},
                                      {"{name}", "secret-token"}}) {
      path = replace_all(path, name, value);
    }
    for (const auto& [verb, operation] : as_object(operations)) {
      const std::string method = upper(verb);
      const auto roles = from_json<Strings>(member(operation, "x-roles"));
      SCOPED_TRACE(join({method, path}, " "));
      if (roles.empty()) {
        open.push_back(path);
        EXPECT_THAT(send("", method, path).body, Not(HasSubstr(R"(cluster="a")")));
        continue;
      }
      EXPECT_EQ(send("", method, path).status, 401);
      EXPECT_EQ(send(revoked, method, path).status, 401);
      const bool takes_a_cluster =
          contains(dump_json(member(operation, "parameters")), R"("cluster","in":"query")");
      for (const auto& [role, token] : own) {
        if (!is_one_of(role, roles)) {
          EXPECT_EQ(send(token, method, path).status, 403) << role;
          continue;
        }
        const HttpResponse answer =
            send(others[role], method, path + (takes_a_cluster ? "?cluster=a" : ""),
                 path == "/v1/tokens" && method == "POST"
                     ? R"({"name":"x","role":"admin","cluster":"a"})"
                     : "");
        if (!is_one_of(path, {"/v1/clusters", "/v1/whoami", health::kReportRoute})) {
          EXPECT_THAT(answer.status, testing::AnyOf(403, 404)) << role;
        }
        if (method == "GET" && !path.ends_with("stream")) {
          EXPECT_THAT(send(others[role], method, path).body, Not(HasSubstr("secret-"))) << role;
        }
      }
    }
  }
  EXPECT_THAT(open, ElementsAre("/healthz", "/openapi.json", "/readyz", "/metrics"));
  EXPECT_THAT(get("/v1/repairs/1"), HasSubstr(R"("phase":"recommended")"));
  EXPECT_THAT(get("/metrics"), HasSubstr(R"(requal_server_nodes_out{cluster="a"} 1)"));
  EXPECT_THAT(send(own["viewer"], "POST", "/v1/repairs/1/approve").headers["content-type"],
              "application/problem+json");
  EXPECT_EQ(send(own["operator"], "POST", "/v1/repairs/1/approve").status, 403);
  EXPECT_THAT(slurp(site.state_dir / "requal.db-wal") + slurp(site.state_dir / "requal.db"),
              Not(HasSubstr(own["admin"])));
}

TEST_F(Api, AnAgentSpeaksForItsOwnNodeAndAHostsForThoseOnIt) {
  start();
  ok({"lab", "up"});
  EXPECT_THAT(refused({"node", "place", "vm", "lab-1", "--cluster", "a"}),
              HasSubstr("adopt or allocate"));
  set_state("lab-1", HostState::allocated);
  const std::string host = token_for({.name = "host", .role = "agent", .host = "lab-1"});
  const std::string relayed = encode(
      health::AgentReport{.name = "vm", .relayed_by = "lab-1", .episodes = {{.fault = "xid-79"}}});
  EXPECT_EQ(send(host, "POST", health::kReportRoute, relayed).status, 403);
  ok({"node", "place", "vm", "lab-1", "--cluster", "a"});
  EXPECT_EQ(send(agent_of("other", "b"), "POST", health::kReportRoute, relayed).status, 204);
  EXPECT_THAT(get("/v1/alerts?cluster=a"), Not(HasSubstr("xid-79")));
  EXPECT_EQ(send(host, "POST", health::kReportRoute, relayed).status, 204);
  EXPECT_THAT(get("/v1/alerts?cluster=a"), HasSubstr("xid-79"));
}

TEST_F(Api, APersonExplainsAndApprovesARepairWhichASitesCommandCarriesOut) {
  start();
  const std::string agent = agent_of("n1");
  strike(agent, "xid-119");
  EXPECT_THAT(ok({"alert", "list"}).dump(), HasSubstr("xid-119"));
  const std::string explained = run_tool(command({"repair", "explain", "1"}), kLimit);
  EXPECT_THAT(explained, AllOf(HasSubstr("consent (rule 8)"), HasSubstr("lightest fix for xid-119"),
                               HasSubstr("<!channel>")));
  EXPECT_THAT(refused({"repair", "approve", "1", "--expect", "migrate"}),
              HasSubstr("has become reboot"));
  const std::string ann = write("ann", token_for({"ann", "approver", "a"}) + "\r\n");
  ok({"repair", "approve", "1", "--server", url(), "--token-file", ann});
  ASSERT_TRUE(shows("/v1/repairs/1", R"("phase":"rejoining")"));
  strike(agent, "", "second");
  EXPECT_EQ(slurp(*this / "acted"), "reboot n1\n");
  EXPECT_THAT(ok({"repair", "list", "--all"}).dump(), HasSubstr(R"("phase":"done")"));
  EXPECT_THAT(get("/v1/audit?node=n1"), HasSubstr(R"("actor":"ann")"));
  write("history.json", dump_json(ok({"history", "--cluster", "a"}).document));
  write("auto.yaml", "version: 1\nautomatic: [{faults: 119}]\nend: true");
  const Answer replayed = ok({"replay", "history.json", "--against", "auto.yaml"});
  EXPECT_EQ(replayed.document.at("approvals"), 1);
  EXPECT_EQ(replayed.document.at("against").at("automatic"), 1);
  EXPECT_THAT(refused({"replay", "auto.yaml"}), HasSubstr("auto.yaml is no exported history"));
}

TEST_F(Api, ABadPolicyChangesNothingAndAnOpenBreakerIsShownAndReset) {
  start();
  write("p.yaml", "version: 1\nautomatic:\n  - faults: [hung-tsak]\nend: true");
  EXPECT_THAT(refused({"policy", "set", "p.yaml", "--cluster", "a"}),
              HasSubstr("p.yaml:3: unknown fault 'hung-tsak'; did you mean 'hung-task'"));
  EXPECT_THAT(refused({"policy", "show"}), HasSubstr("one of a, b"));
  EXPECT_EQ(ok({"policy", "show", "--cluster", "a"}).text("text"), "");
  for (const char* node : {"n1", "n2", "n3"}) {
    strike(agent_of(node), "xid-79");
  }
  EXPECT_THAT(ok({"breaker", "show", "--cluster", "a"}).text("reason"),
              HasSubstr("xid-79 hit 3 nodes"));
  EXPECT_EQ(ok({"breaker", "reset", "--cluster", "a"}).document.at("is_open"), false);
  const json::value first = parse_json(get("/v1/repairs?limit=2"));
  EXPECT_EQ(parse_json(get("/v1/repairs?after=" + text_member(first, "next")))
                .at("repairs")
                .as_array()
                .size(),
            1);
  ok({"alert", "clear", "n1", "xid-79", "--cluster", "a"});
  EXPECT_EQ(ok({"repair", "list"}).list("repairs").size(), 2);
  EXPECT_THAT(get("/v1/repairs?ended=true&limit=1"), HasSubstr(R"({"repairs":[{"id":1,)"));
}

TEST_F(Api, AViewerPreviewsAChangeWhichAnAdminSavesUnlessThePolicyHasMovedOn) {
  start();
  const std::string path = "/v1/clusters/a/policy";
  const std::string viewer = token_for({"vi", "viewer", "a"});
  strike(agent_of("n1"), "xid-119");
  const auto save = [&](const std::string& token, const json::value& preview) {
    return send(token, "PUT", path,
                dump_json(json::object{{"text", preview.at("text")},
                                       {"revision", preview.at("revision")}}))
        .status;
  };
  const auto preview = [&] {
    return parse_json(
        send(viewer, "POST", path + "/preview", R"({"automatic":{"119":true}})").body);
  };
  const json::value stale = preview();
  ok({"policy", "set", write("p.yaml", "version: 1 # ours\nend: true"), "--cluster", "a"});
  EXPECT_EQ(save(admin, stale), 409);
  json::value fresh;
  {
    Store opened = store();
    const Transaction holds_up_writers = opened.write();
    fresh = preview();
  }
  EXPECT_EQ(fresh.at_pointer("/comparison/present/approvals"), 1);
  EXPECT_EQ(fresh.at_pointer("/comparison/proposed/automatic"), 1);
  EXPECT_EQ(fresh.at_pointer("/comparison/hand_overs/0/fault"), "xid-119");
  EXPECT_EQ(save(viewer, fresh), 403);
  EXPECT_THAT(get(path + "/checklist"), Not(HasSubstr(R"("is_automatic":true)")));
  EXPECT_EQ(save(admin, fresh), 200);
  EXPECT_THAT(get(path + "/checklist"),
              AllOf(HasSubstr(R"("is_automatic":true)"), HasSubstr("# ours")));
  EXPECT_TRUE(shows("/v1/repairs/1", R"("approved_by":"policy")"));
  EXPECT_EQ(send(viewer, "POST", path + "/preview", R"({"wait_ms":-1})").status, 400);
}

TEST_F(Api, AlertmanagersAlertsAreNamedByThePolicyAndOthersAreOnlyShown) {
  start();
  strike(agent_of("n1"), "");
  ok({"policy", "set", write("p.yaml", "version: 1\nnames: {GpuLost: 79}\nend: true"), "--cluster",
      "a"});
  const std::string detector = token_for({"prometheus", "detector", "a"});
  const auto tell = [&](const std::string& status) {
    return send(
               detector, "POST", "/v1/clusters/a/alertmanager",
               replace_all(
                   R"({"version":"4","alerts":[7,{"status":"STATUS","labels":{"alertname":"Slow","instance":"n1:9400"}},
                  {"status":"STATUS","startsAt":"2020-01-01T00:00:00.123456789+02:00","labels":{"alertname":"GpuLost","Hostname":"n1",
                   "pci_bus_id":"00000000:3B:00.0"}}]})",
                   "STATUS", status))
        .body;
  };
  EXPECT_THAT(tell("firing"), HasSubstr(R"("taken":2)"));
  EXPECT_THAT(get("/v1/alerts"), HasSubstr("outside-alert on Slow"));
  EXPECT_THAT(get("/v1/alerts"), HasSubstr(R"("since_ms":1577829600123)"));
  tell("resolved");
  EXPECT_THAT(get("/v1/alerts"), Not(HasSubstr("Slow")));
  EXPECT_THAT(get("/v1/repairs?open=true"), HasSubstr("xid-79 on 0000:3b:00.0"));
}

TEST_F(Api, AKeyGivesTheSameAnswerAgainAndLimitsAreKept) {
  start("requests_a_second: 5");
  strike(agent_of("n1"), "xid-79");
  const auto reject = [&](const std::string& body, const std::string& key) {
    return send(admin, "POST", "/v1/repairs/1/reject", body, {{"idempotency-key", key}}).status;
  };
  EXPECT_EQ(reject(R"({"raeson":"x"})", "k"), 400);
  EXPECT_EQ(reject(std::string(100, '[') + std::string(100, ']'), "k"), 400);
  EXPECT_EQ(reject(std::string(65 * kKiB, ' '), "k"), 413);
  EXPECT_THAT(send(admin, "POST", health::kReportRoute, std::string(3 * kMiB, ' ')).body,
              HasSubstr("2 MiB"));
  EXPECT_EQ(reject("{}", "k"), 200);
  EXPECT_EQ(reject("{}", "k"), 200);
  EXPECT_EQ(reject(R"({"reason":"x"})", "k"), 422);
  EXPECT_EQ(reject("{}", "another"), 409);
  EXPECT_TRUE(comes_true([&] { return send(admin, "GET", "/v1/clusters").status == 429; }));
  EXPECT_EQ(send("", "GET", "/healthz").status, 200);
  EXPECT_THAT(refused({"serve", "--listen", describe(at)}), HasSubstr("another server"));
  EXPECT_THAT(refused({"serve", "--listen", "0.0.0.0:7700", "--dry-run"}),
              HasSubstr("--allow-plain-http"));
  const fs::path lost =
      write("lost.yaml", "version: 1\ntls: {certificate_file: a.crt, key_file: a.key}\nend: true");
  EXPECT_THAT(refused({"serve", "--config", lost, "--dry-run"}), HasSubstr("a.crt"));
}

TEST_F(Api, WebhooksAreSignedRetriedScopedAndOutliveTheServer) {
  std::atomic<int> calls = 0;
  const LocalServer receiver([&](const HttpRequest& request) {
    const HttpHeaders& headers = request.headers;
    const bool is_signed =
        request.target == "/slack" ||
        headers.at("webhook-signature") ==
            "v1," + to_base64(hmac_sha256("0123456789abcdef",
                                          join({headers.at("webhook-id"),
                                                headers.at("webhook-timestamp"), request.body},
                                               ".")));
    if (++calls, !is_signed || !fs::exists(*this / "is-up")) {
      return HttpResponse{503};
    }
    write_all(open_file(path().string() + request.target, O_WRONLY | O_CREAT | O_APPEND).get(),
              request.body, "hook");
    return HttpResponse{};
  });
  write("secret", "whsec_" + to_base64("0123456789abcdef"));
  const std::string hooks = fmt::format(
      "webhooks:\n  own: {{url: '{0}/json', secret_file: secret, cluster: b, events: repair.*}}\n"
      "  chat: {{url: '{0}/slack', format: slack}}",
      receiver.url());
  start(hooks);
  strike(agent_of("of-a"), "xid-79");
  strike(agent_of("of-b", "b"), "");
  ok({"repair", "request", "of-b", "reboot", "--cluster", "b", "--evidence", "<!channel>"});
  ASSERT_TRUE(comes_true([&] { return calls >= 2; }));
  start(hooks);
  write("is-up", "");
  EXPECT_TRUE(comes_true([&] {
    return contains(slurp(*this / "json"), "repair.held") &&
           contains(slurp(*this / "slack"), "&lt;!channel&gt;");
  }));
  EXPECT_THAT(slurp(*this / "json"), AllOf(HasSubstr("repair.requested"), Not(HasSubstr("of-a"))));
}

TEST_F(Api, TheEventStreamResumesAndFollows) {
  start();
  const std::string agent = agent_of("n1");
  std::string heard;
  std::stop_source enough;
  HttpClient({.endpoint = at})
      .stream(
          {"GET",
           "/v1/events/stream",
           {{"authorization", "Bearer " + admin}, {"last-event-id", "0"}}},
          [&](std::string_view bytes) {
            if (heard.empty()) {
              strike(agent, "xid-79");
            }
            heard += bytes;
            if (contains(heard, "event: node.cordoned")) {
              enough.request_stop();
            }
          },
          Seconds(5), enough.get_token());
  EXPECT_THAT(heard, AllOf(HasSubstr("id: 1\nevent: token.created\ndata: {"),
                           HasSubstr("event: alert.raised")));
}

TEST_F(Api, AfterAKillUnderLoadEveryAcknowledgedSignalAndRequestIsThere) {
  constexpr int kWriters = 6;
  start();
  std::mutex mutex;
  Strings acknowledged;
  for (int round = 0; round < 3; ++round) {
    const size_t goal = acknowledged.size() + 60;
    std::vector<std::jthread> writers;
    writers.reserve(kWriters);
    for (int writer = 0; writer < kWriters; ++writer) {
      writers.emplace_back([&, writer] {
        refusal<std::runtime_error>([&] {
          for (int number = 0;; ++number) {
            const std::string node = fmt::format("n{}-{}-{}", round, writer, number);
            const bool is_signal = number % 2 == 0;
            bool is_taken = send(agent_of(node), "POST", health::kReportRoute,
                                 report(is_signal ? "xid-79" : ""))
                                .is_success();
            is_taken = is_taken &&
                       (is_signal ||
                        send(admin, "POST", "/v1/clusters/a/repairs",
                             encode(api::RepairRequest{node, api::Remedy::reboot, node, "seen"}))
                            .is_success());
            const std::scoped_lock lock(mutex);
            acknowledged.insert(acknowledged.end(), is_taken ? 1 : 0, node);
          }
        });
      });
    }
    EXPECT_TRUE(comes_true([&] {
      const std::scoped_lock lock(mutex);
      return acknowledged.size() >= goal;
    }));
    server.reset();  // by SIGKILL
    writers.clear();
    start();
  }
  for (const std::string& node : acknowledged) {
    EXPECT_THAT(get("/v1/clusters/a/nodes/" + node), testing::ContainsRegex(R"("repair":[1-9])"));
  }
}

TEST_F(Api, AHostThatWasAdoptedWithAnotherVmIsNotVacated) {
  start();
  ok({"lab", "up"});
  Store opened = store();
  Transaction transaction = opened.write();
  adopt_host(transaction, "lab-1", {}, {"n1", "neighbour"});
  transaction.commit();
  ok({"node", "place", "n1", "lab-1", "--cluster", "a"});
  strike(agent_of("n1"), "xid-79");
  ok({"repair", "approve", "1"});
  EXPECT_TRUE(shows("/v1/events", "other VMs (neighbour)"));
  EXPECT_EQ(state_of("lab-1"), "allocated");
  EXPECT_EQ(send(token_for({"tenant", "admin", "a"}), "PUT", "/v1/clusters/a/policy",
                 encode(api::PolicyText{"version: 1\nhosts: {erase: true}\nend: true"}))
                .status,
            403);
}

TEST_F(Api, AHostThatDoesNotAnswerIsShownAndStartsNothing) {
  ok({"host", "add", "gpu1", "--profile", "lab", "--uri", "qemu+ssh://root@127.0.0.1/system"});
  start(fmt::format("probe_port: {}", free_port()));
  EXPECT_TRUE(shows("/v1/alerts", "host-unreachable"));
  EXPECT_THAT(ok({"repair", "list"}).list("repairs"), IsEmpty());
}

}  // namespace
}  // namespace requal
