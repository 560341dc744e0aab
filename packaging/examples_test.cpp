// Each example that is shipped goes through the real program that reads it.
#include <set>

#include "harness/agent/testing.hpp"
#include "orchestrator/remediation/schedulers/kubernetes_testing.hpp"
#include "orchestrator/remediation/schedulers/slurm_testing.hpp"
#include "packaging/testing.hpp"

namespace requal {
namespace {

using kubernetes::items_at;
using kubernetes::text_at;

fs::path shipped(const std::string& name) { return REQUAL_SOURCE_DIR "/packaging/" + name; }

std::string replaced(std::string text, const std::map<std::string, std::string>& changes) {
  for (const auto& [from, to] : changes) {
    text = replace_all(std::move(text), from, to);
  }
  return text;
}

std::string metrics_at(const Endpoint& where) {
  return HttpClient({.endpoint = where}).send({.target = "/metrics"}, Deadline(Seconds(10))).body;
}

class Examples : public ServerTest {
 protected:
  Examples() { machine.log_xid(79); }

  // Whether the agent, started by `argv`, serves the machine's fault at `agent_at`.
  [[nodiscard]] bool agent_sees_the_fault(const Strings& argv, const Strings& environment) const {
    const LoggedDaemon agent(argv, *this / "agent.log", environment);
    agent.await([&] { return !metrics_at(agent_at).empty(); });
    return comes_true([&] { return contains(metrics_at(agent_at), R"(name="xid-79")"); });
  }

  WatchedMachine machine;
  Endpoint agent_at{"127.0.0.1", free_port()};
};

TEST_F(Examples, TheServersTheirPolicyAndTheInventoryAreTaken) {
  EXPECT_THAT(ok({"serve", "--dry-run", "--config", shipped("examples/server.yaml")}).dump(),
              HasSubstr("default"));
  for (const char* file :
       {"hook.secret", "jira.token", "bmc.txt", "worker.qcow2", "join.yaml", "slurm.conf"}) {
    write(file, "someone:long-enough-a-secret");
  }
  run_tool({.argv = {"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=a",
                     "-keyout", *this / "server.key", "-out", *this / "server.crt"}},
           kLimit);
  script("act", "exit 2");
  write("training.kubeconfig",
        "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n"
        "clusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'}}]\n"
        "users: [{name: a, user: {token: t}}]\n");
  fs::create_directory(*this / "results");
  write("fleet.yaml", replace_all(slurp(shipped("examples/fleet.yaml")), "/shared/requal",
                                  (*this / "results").string()));
  EXPECT_THAT(
      from_json<Strings>(ok({"serve", "--dry-run", "--config", "fleet.yaml"}).list("clusters")),
      ElementsAre("batch", "training"));

  ok({"host", "import", shipped("examples/hosts.csv")});
  EXPECT_EQ(ok({"host", "show", "gpu003"}).text("profile"), "hgx-b200");
  serve("");
  ok({"policy", "set", shipped("examples/policy.yaml")});
  EXPECT_THAT(ok({"policy", "show"}).dump(), HasSubstr("shadow"));
}

TEST_F(Examples, TheAgentRunsWithEachLineOfItsOptions) {
  serve("");
  write("agent.token",
        token_for({.name = "a", .role = "agent", .cluster = "default", .node = "a"}));
  write("bmc.txt", "someone:secret");
  // Every address becomes one of this test's own.
  const UniqueFd bmc = listen_tcp({"127.0.0.1", 0});
  const std::string text =
      replaced(slurp(shipped("examples/agent.env")),
               {{"https://requal.example.net:7700", url()},
                {"https://bmc.example.net", fmt::format("http://127.0.0.1:{}", port_of(bmc))},
                {"0.0.0.0:7710", describe(agent_at)},
                {"/etc/requal", path()}});
  int tried = 0;
  for (const std::string& line : split(text, "#\n")) {
    if (!line.starts_with("REQUAL_AGENT_OPTIONS=")) {
      continue;
    }
    ++tried;
    const std::string metrics =
        contains(line, "--metrics") ? "" : "--metrics=" + describe(agent_at);
    EXPECT_TRUE(agent_sees_the_fault(
        {"sh", "-c", fmt::format(R"({}; exec "$@" $REQUAL_AGENT_OPTIONS {})", line, metrics), "sh",
         site.programs_dir / "requal-agent", "watch", "--sysroot", machine.path()},
        {"REQUAL_SERVER="}))
        << line;
  }
  EXPECT_EQ(tried, 5);
}

void apply(LocalKubernetes& cluster, const fs::path& file) {
  for (const std::string& document : split(replace_all(slurp(file), "\n---\n", "\f"), "\f")) {
    const ConfigNode object = ConfigNode::parse_foreign(document, file);
    const std::string version = object.text_at("apiversion");
    const std::string space = object.at("metadata").text_at("namespace");
    const HttpResponse response = cluster.try_admin(
        "POST",
        fmt::format("/{}/{}{}/{}s?fieldValidation=Strict", version == "v1" ? "api" : "apis",
                    version, space.empty() ? "" : "/namespaces/" + space,
                    lower(object.text_at("kind"))),
        document);
    // The cluster begins with rbac.yaml, and refuses a twin only once it has read it.
    EXPECT_EQ(response.status, file.filename() == "rbac.yaml" ? 409 : 201) << response.body;
    EXPECT_FALSE(response.headers.contains("warning")) << file;
  }
}

TEST_F(Examples, KubernetesTakesEachManifestAndTheDaemonSetsCommandRuns) {
  LocalKubernetes cluster;
  for (const fs::path& file : list_folder(shipped("kubernetes"))) {
    apply(cluster, file);
  }
  const json::value set =
      cluster.admin("GET", "/apis/apps/v1/namespaces/requal-agent/daemonsets/requal-agent");
  const json::value& spec = set.at_pointer("/spec/template/spec");
  const json::object pod{{"metadata", {{"name", "one"}}}, {"spec", spec}};
  EXPECT_TRUE(comes_true([&] {
    return cluster.try_admin("POST", "/api/v1/namespaces/requal-agent/pods", dump_json(pod))
        .is_success();
  }));

  // As a kubelet would, but for the container.
  Strings argv;
  for (const json::value& word : items_at(spec, "/containers/0/command")) {
    argv.push_back(replaced(as_text(word), {{"$(NODE_NAME)", "gpu7"},
                                            {"/host", machine.path()},
                                            {"0.0.0.0:7710", describe(agent_at)}}));
  }
  argv.at(0) = site.programs_dir / argv.at(0);
  Strings environment;
  for (const json::value& variable : items_at(spec, "/containers/0/env")) {
    environment.push_back(text_at(variable, "/name") + "=" + text_at(variable, "/value"));
  }
  EXPECT_TRUE(agent_sees_the_fault(argv, environment));
}

TEST_F(Examples, SlurmDrainsASickOrUnreadNodeBesideTheSitesOwnProgramsAndKeepsAnEarlierReason) {
  const fs::path check = *this / "linked-check";
  fs::create_symlink(install_into(*this) / "share/requal/slurm/health-check", check);
  const WatchedMachine healthy;
  const WatchedMachine unread;
  unread.write("var/lib/requal-agent/state.json", "{");
  // The made-up machines, and the cluster's configuration, are not where a real node has them.
  const fs::path epilog = script("epilog", fmt::format("export SLURM_CONF=$(cat {0}/conf)\n"
                                                       "{1} --sysroot {0}/$SLURMD_NODENAME\n"
                                                       "echo $? >{0}/$SLURMD_NODENAME.status",
                                                       path().string(), check.string()));
  fs::create_directory_symlink(machine.path(), *this / "sick");
  fs::create_directory_symlink(healthy.path(), *this / "well");
  fs::create_directory_symlink(unread.path(), *this / "unread");
  // The lines that the file offers for the health check, and then the file as it is shipped.
  std::string settings = "MinJobAge=3600\nEpilog=" + epilog.string() + "\n";
  for (const std::string& line : split(slurp(shipped("slurm/requal.conf")), "\n")) {
    if (line.starts_with("#HealthCheck")) {
      settings += replace_all(line.substr(1), "/usr/share/requal/slurm/health-check", "/bin/true");
      settings += "\n";
    }
  }
  const Strings nodes{"well", "sick", "unread", "mistyped"};
  const LocalSlurm slurm(nodes, settings + "Include " + shipped("slurm/requal.conf").string());
  write("conf", slurm.conf().string());
  EXPECT_THAT(
      slurm.run({"scontrol", "show", "config"}),
      testing::ContainsRegex(
          "HealthCheckInterval += 300.*HealthCheckProgram += /bin/true.*MinJobAge += 3600"));
  for (const std::string& node : nodes) {
    slurm.submit(node, "true");
    ASSERT_TRUE(comes_true([&] { return slurp(*this / (node + ".status")) == "0\n"; }));
  }
  const auto shown = [&](const std::string& node) {
    return slurm.run({"scontrol", "show", "node", node});
  };
  EXPECT_THAT(slurm.state("well"), Not(HasSubstr("DRAIN")));
  EXPECT_TRUE(comes_true([&] { return slurm.state("sick") == "IDLE+DRAIN"; }));
  EXPECT_THAT(shown("sick"), HasSubstr("Reason=FAULT: xid-79"));
  EXPECT_THAT(shown("unread"), HasSubstr("Reason=UNSURE: agent: its state in"));
  EXPECT_THAT(shown("mistyped"), HasSubstr("Reason=UNSURE: requal check exited with 2: "));

  slurm.run({"scontrol", "update", "NodeName=sick", "State=DRAIN", "Reason=requal-7: first"});
  slurm.run({"env", "SLURMD_NODENAME=sick", epilog});
  EXPECT_THAT(shown("sick"), HasSubstr("requal-7: first"));
}

TEST_F(Examples, SlurmsHealthCheckWaitsForASlowDriverAndTakesADeadlineOfTheSites) {
  const fs::path check = *this / "share/requal/slurm/health-check";
  fs::create_directories(check.parent_path());
  fs::copy_file(shipped("slurm/health-check"), check);
  script("bin/requal", "echo \"$*\" >>" + (*this / "asked").string());
  run_tool({.argv = {check, "--since", "2h"}}, kLimit);
  run_tool({.argv = {check, "--deadline=5s"}}, kLimit);
  EXPECT_EQ(slurp(*this / "asked"), "check --deadline 40s --since 2h\ncheck --deadline=5s\n");
}

std::string prometheus_program(const std::string& name) {
  const fs::path unpacked = cache_dir().parent_path() / "requal-prometheus/usr/bin" / name;
  if (!fs::exists(unpacked) && !find_program(name)) {
    throw std::runtime_error(name + " is missing; run scripts/test");
  }
  return fs::exists(unpacked) ? unpacked.string() : name;
}

TEST(AlertRules, EachHasACaseThatPromtoolPasses) {
  const fs::path rules = shipped("prometheus/rules.yml");
  const fs::path cases = shipped("prometheus/rules_test.yml");
  EXPECT_THAT(output_of({prometheus_program("promtool"), "check", "rules", "--lint-fatal", rules}),
              HasSubstr("SUCCESS"));
  EXPECT_THAT(output_of({prometheus_program("promtool"), "test", "rules", cases}),
              HasSubstr("SUCCESS"));
  for (const std::string& line : split(slurp(rules), "\n")) {
    if (contains(line, "- alert: ")) {
      EXPECT_THAT(slurp(cases), HasSubstr("- alertname: " + split(line, " ").back() + "\n"));
    }
  }
}

// With the shipped configuration and rules, but quicker, and with `targets` for its addresses.
class LocalPrometheus {
 public:
  LocalPrometheus(std::map<std::string, std::string> targets, const std::string& token) {
    targets["30s"] = "500ms";
    folder_.write("prometheus.yml",
                  "global: {evaluation_interval: 500ms}\n" +
                      replaced(slurp(shipped("prometheus/prometheus.yml")), targets));
    folder_.write("requal.token", token);
    fs::copy(shipped("prometheus/rules.yml"), folder_.path());
    daemon_.emplace(Strings{prometheus_program("prometheus"), "--config.file=prometheus.yml",
                            "--storage.tsdb.path=data", "--web.listen-address=" + describe(at_)},
                    folder_ / "prometheus.log");
    daemon_->await([&] { return ask("up").is_success(); });
  }

  [[nodiscard]] bool finds(const std::string& query) const {
    return comes_true(
        [&] { return !items_at(parse_json(ask(query).body), "/data/result").empty(); },
        Seconds(30));
  }

 private:
  [[nodiscard]] HttpResponse ask(const std::string& query) const {
    return HttpClient({.endpoint = at_})
        .send({.target = "/api/v1/query?query=" + kubernetes::escaped(query)},
              Deadline(Seconds(10)));
  }

  Scratch folder_;
  Endpoint at_{"127.0.0.1", free_port()};
  std::optional<LoggedDaemon> daemon_;
};

// Each metric of ours that `text` names, with any labels that it asks for.
std::set<std::string> selectors_in(const std::string& text) {
  std::set<std::string> selectors;
  for (size_t at = text.find("requal_"); at != std::string::npos;
       at = text.find("requal_", at + 1)) {
    size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at);
    end = end != std::string::npos && text[end] == '{' ? text.find('}', end) + 1 : end;
    selectors.insert(text.substr(at, end - at));
  }
  return selectors;
}

TEST_F(Examples, PrometheusFindsAllThatTheRulesAndTheDashboardAskOfAServerAndAnAgent) {
  serve("");
  machine.write("proc/sys/kernel/osrelease", "6.1.0\n");
  fs::remove(machine / "proc/loadavg");  // which makes a blind spot
  write("token", token_for({.name = "a", .role = "agent", .cluster = "default", .node = "gpu7"}));
  const RunningAgent agent(
      machine, {"--name=gpu7", "--side=guest", "--server", url(), "--token-file", *this / "token",
                "--metrics", describe(agent_at)});
  const LocalPrometheus prometheus(
      {{"127.0.0.1:7700", describe(at)}, {"127.0.0.1:7710", describe(agent_at)}},
      token_for({.name = "prometheus", .role = "viewer"}));
  ASSERT_TRUE(prometheus.finds(R"(ALERTS{alertname="RequalNodeNeedsRepair",alertstate="firing"})"));
  ASSERT_TRUE(
      prometheus.finds(R"(ALERTS{alertname="RequalRepairsAwaitApproval",cluster="default"})"));
  std::set<std::string> queries = selectors_in(slurp(shipped("prometheus/rules.yml")));
  const json::value dashboard = parse_json(slurp(shipped("grafana/requal.json")));
  queries.merge(selectors_in(text_at(dashboard, "/templating/list/1/query")));
  for (const json::value& panel : items_at(dashboard, "/panels")) {
    for (const json::value& target : as_array(member(panel, "targets"))) {
      queries.insert(replace_all(text_at(target, "/expr"), "$cluster", "default"));
    }
  }
  EXPECT_GT(queries.size(), 20);
  for (const std::string& query : queries) {
    ASSERT_TRUE(prometheus.finds(query)) << query;
  }
  for (const Endpoint& each : {at, agent_at}) {
    const ProcessResult checked = run_process(
        {.argv = {prometheus_program("promtool"), "check", "metrics"}, .input = metrics_at(each)},
        Seconds(60));
    EXPECT_TRUE(checked.succeeded()) << checked.err;
  }
}

}  // namespace
}  // namespace requal
