#include "orchestrator/remediation/schedulers/kubernetes_testing.hpp"
#include "platform/http_testing.hpp"

namespace requal {
namespace {

using kubernetes::text_at;
using remediation::NodeView;
using remediation::Scheduler;
using Heard = NewsRecorder::Heard;

constexpr const char* kCordon = R"({"spec": {"unschedulable": true}})";
constexpr const char* kUncordon = R"({"spec": {"unschedulable": null}})";

std::unique_ptr<Scheduler> scheduler_of(const fs::path& kubeconfig, const std::string& more = "") {
  return make_kubernetes(ConfigNode::parse_foreign("pool_label: pool\nkubeconfig: " +
                                                       kubeconfig.filename().string() + "\n" + more,
                                                   "settings"),
                         kubeconfig.parent_path());
}

std::string stored_mark(LocalKubernetes& cluster, const std::string& node) {
  return text_at(cluster.node(node), "/metadata/annotations/requal~1cordon");
}

// Of nodes, as the server counts them.
double request_count(LocalKubernetes& cluster, const std::string& verb) {
  double count = 0;
  for (const std::string& line : split(cluster.try_admin("GET", "/metrics").body, "\n")) {
    if (line.starts_with("apiserver_request_total{") && contains(line, R"(resource="nodes")") &&
        contains(line, "verb=\"" + verb)) {
      count += must(parse_number(split(line, " ").back()));
    }
  }
  return count;
}

// A server takes seconds to start, so each test gives one to several of these in turn.

void cordons_in_one_request(LocalKubernetes& cluster, Scheduler& scheduler) {
  cluster.add_node("a");
  const NodeView before = scheduler.look("a");
  EXPECT_EQ(before, (NodeView{.name = "a",
                              .uid = text_at(cluster.node("a"), "/metadata/uid"),
                              .is_ready = true,
                              .boot_id = "boot-1",
                              .pool = "gpu"}));
  const double reads = request_count(cluster, "GET");
  const NodeView after = scheduler.cordon({"a", before.uid}, "m-1", "Xid 79");
  EXPECT_EQ(request_count(cluster, "GET"), reads);
  EXPECT_EQ(request_count(cluster, "PATCH"), 1);
  EXPECT_TRUE(after.is_cordoned);
  EXPECT_EQ(after.cordon_mark, "m-1");
  EXPECT_THAT(after.conditions, IsEmpty());
  EXPECT_EQ(text_at(cluster.node("a"), "/metadata/annotations/requal~1reason"), "Xid 79");
  EXPECT_EQ(scheduler.cordon({"a"}, "m-1", "again"), after);
  EXPECT_EQ(scheduler.uncordon({"a"}, "m-2"), after);
  EXPECT_EQ(scheduler.uncordon({"a", "a namesake"}, "m-1"), after);
  EXPECT_EQ(scheduler.uncordon({"a", before.uid}, "m-1"), before);
  EXPECT_EQ(stored_mark(cluster, "a"), "");
  EXPECT_EQ(scheduler.cordon({"a", "a namesake"}, "m-1", "x"), before);
  EXPECT_TRUE(scheduler.cordon({"absent"}, "m-1", "x").is_gone);
  EXPECT_TRUE(scheduler.uncordon({"absent"}, "m-1").is_gone);
  cluster.admin("POST", "/api/v1/nodes", "metadata: {name: bare}");
  EXPECT_EQ(scheduler.cordon({"bare"}, "m-3", "it has no annotations").cordon_mark, "m-3");
}

void leaves_the_cordon_of_another(LocalKubernetes& cluster, Scheduler& scheduler) {
  cluster.add_node("b");
  scheduler.cordon({"b"}, "m-1", "x");
  cluster.patch_node("b", kUncordon);
  EXPECT_EQ(scheduler.look("b").cordon_mark, "");
  cluster.patch_node("b", kCordon);
  ASSERT_EQ(stored_mark(cluster, "b"), "m-1");
  const NodeView theirs = scheduler.look("b");
  EXPECT_EQ(theirs.cordon_mark, "");
  EXPECT_THAT(theirs.conditions, ElementsAre(remediation::NodeCondition{"node-drained-by-others",
                                                                        "cordoned by admin"}));
  EXPECT_EQ(scheduler.uncordon({"b"}, "m-1"), theirs);
  EXPECT_EQ(scheduler.uncordon({"b"}, ""), theirs);
  EXPECT_EQ(scheduler.cordon({"b"}, "m-2", "x"), theirs);
  const NewsRecorder recorder(scheduler);
  EXPECT_TRUE(comes_true([&] { return stored_mark(cluster, "b").empty(); }));
  EXPECT_EQ(scheduler.look("b"), theirs);
}

void drains_within_budgets(LocalKubernetes& cluster, Scheduler& scheduler) {
  cluster.add_node("c");
  cluster.add_pod("c", "train", 8);
  cluster.add_pod("c", "guarded", 1);
  cluster.add_pod("c", "notebook", 1, "");
  cluster.add_pod("c", "web", 0, "ReplicaSet");
  cluster.add_pod("c", "exporter", 1, "DaemonSet");
  cluster.add_pod("c", "done", 8);
  cluster.add_pod("a", "elsewhere", 8);
  cluster.end_pod("done", 0);
  cluster.admin("POST", LocalKubernetes::kPods,
                "metadata: {name: static, annotations: {kubernetes.io/config.mirror: x}}\n"
                "spec: {nodeName: c, containers: [{name: main, image: work}]}");
  const std::string budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
  cluster.admin(
      "POST", budgets,
      "metadata: {name: keep}\nspec: {minAvailable: 1, selector: {matchLabels: {app: guarded}}}");
  EXPECT_THAT(scheduler.drain({"c", "a namesake"}), IsEmpty());
  EXPECT_THAT(scheduler.busy_with({"c"}),
              ElementsAre("default/guarded", "default/notebook", "default/train"));
  EXPECT_THAT(scheduler_of(cluster.kubeconfig(), "gpu_resources: amd.com/gpu")->busy_with({"c"}),
              IsEmpty());
  EXPECT_THAT(scheduler.requeue_jobs({"c"}), ElementsAre("default/train"));
  EXPECT_THAT(cluster.finish_deletions(), ElementsAre("train"));
  EXPECT_THAT(scheduler.drain({"c"}), ElementsAre(HasSubstr("default/guarded: Cannot evict"),
                                                  "default/notebook", "default/web"));
  EXPECT_THAT(cluster.finish_deletions(), ElementsAre("notebook", "web"));
  cluster.admin("DELETE", budgets + "/keep");
  EXPECT_THAT(scheduler.drain({"c"}), ElementsAre("default/guarded"));
  EXPECT_THAT(cluster.finish_deletions(), ElementsAre("guarded"));
  EXPECT_THAT(scheduler.drain({"c"}), IsEmpty());
}

void takes_each_kind_of_credential(LocalKubernetes& cluster) {
  const auto with = [&](const std::string& user) {
    return scheduler_of(cluster.write_kubeconfig("other", user));
  };
  EXPECT_TRUE(with("{client-certificate: client.crt, client-key: client.key}")->look("a").is_ready);
  write_file(cluster.folder() / "token", "expired\n");
  const auto by_file = with("{tokenFile: token}");
  EXPECT_THAT(refusal<std::runtime_error>([&] { by_file->look("a"); }), HasSubstr("401"));
  write_file(cluster.folder() / "token", cluster.token() + "\n");
  EXPECT_TRUE(by_file->look("a").is_ready);

  const Scratch scratch;
  const fs::path plugin =
      scratch.script("plugin", R"(echo "$KUBERNETES_EXEC_INFO" >>"$CALLS"; cat "$1")");
  const auto by_plugin = [&](const json::object& status) {
    return with(
        fmt::format("{{exec: {{apiVersion: client.authentication.k8s.io/v1, command: {}, args: "
                    "[{}], env: [{{name: CALLS, value: {}}}]}}}}",
                    plugin.string(),
                    scratch.write("answer", dump_json(json::object{{"status", status}})).string(),
                    (scratch / "calls").string()));
  };
  const auto kept = by_plugin({{"token", cluster.token()}});
  EXPECT_EQ(kept->look("a"), kept->look("a"));
  EXPECT_THAT(split(slurp(scratch / "calls"), "\n"), ElementsAre(HasSubstr("ExecCredential")));
  const auto expiring =
      by_plugin({{"clientCertificateData", slurp(cluster.folder() / "client.crt")},
                 {"clientKeyData", slurp(cluster.folder() / "client.key")},
                 {"expirationTimestamp", format_time(unix_now_ms())}});
  EXPECT_EQ(expiring->look("a"), expiring->look("a"));
  EXPECT_EQ(split(slurp(scratch / "calls"), "\n").size(), 3);
}

TEST(Kubernetes, CordonsAndDrainsUnderTheMinimalRole) {
  LocalKubernetes cluster;
  const auto scheduler = scheduler_of(cluster.kubeconfig());
  cordons_in_one_request(cluster, *scheduler);
  leaves_the_cordon_of_another(cluster, *scheduler);
  drains_within_budgets(cluster, *scheduler);
  takes_each_kind_of_credential(cluster);
}

void tells_conditions_and_requests(LocalKubernetes& cluster, const NewsRecorder& recorder) {
  cluster.set_ready("n0", false);
  for (const char* type :
       {"KernelDeadlock", "ReadonlyFilesystem", "XfsShutdown", "FrequentKubeletRestart",
        "FrequentContainerdRestart", "MemoryPressure", "PIDPressure", "DiskPressure"}) {
    cluster.set_condition("n0", type, true, "words");
  }
  ASSERT_TRUE(
      recorder.hears("n0", [](const NodeView& view) { return view.conditions.size() == 8; }));
  const NodeView sick = recorder.heard().nodes.at("n0");
  EXPECT_THAT(
      faults_of(sick),
      ElementsAre("node-not-ready", "kernel-deadlock", "filesystem-read-only", "xfs-shutdown",
                  "runtime-restarting", "memory-pressure", "pid-pressure", "disk-pressure"));
  const std::string catalog = slurp(REQUAL_SOURCE_DIR "/health/catalog/faults.yaml");
  for (const std::string& fault : faults_of(sick)) {
    EXPECT_TRUE(contains(catalog, "\n  " + fault + ": ")) << fault;
  }
  cluster.set_condition("n0", "Ready", false, "PLEG was last seen active 3m5s ago");
  cluster.set_boot_id("n0", "boot-2");
  ASSERT_TRUE(recorder.hears("n0", [](const NodeView& view) { return view.boot_id == "boot-2"; }));
  EXPECT_EQ(recorder.heard().nodes.at("n0").conditions, sick.conditions);

  cluster.patch_node("n1", R"({"metadata": {"labels": {"requal/repair": "reboot"}, "annotations":
      {"requal/request": "{\"detector\": \"d\", \"request_id\": \"7\", \"evidence\": \"Xid 119\"}"}}})");
  EXPECT_TRUE(recorder.hears("n1", [](const NodeView& view) {
    return view.request == remediation::LabelRequest{"reboot", "d", "7", "Xid 119"};
  }));
  cluster.patch_node("n1", R"({"metadata": {"annotations": {"requal/request": "[cut off"}}})");
  EXPECT_TRUE(recorder.hears("n1", [](const NodeView& view) {
    return view.request == remediation::LabelRequest{"reboot"};
  }));
  cluster.admin("DELETE", "/api/v1/nodes/n1");
  EXPECT_TRUE(
      recorder.hears("n1", [](const NodeView& view) { return view.is_gone && !view.uid.empty(); }));
}

void tells_failed_jobs(LocalKubernetes& cluster, Scheduler& scheduler,
                       const NewsRecorder& recorder) {
  cluster.add_pod("n2", "evicted", 8);
  scheduler.requeue_jobs({"n2"});
  cluster.add_pod("n2", "no-gpu", 0);
  cluster.add_pod("n2", "no-controller", 8, "");
  cluster.add_pod("n2", "train", 8);
  cluster.add_pod("n2", "refused", 8, "StatefulSet");
  for (const char* pod : {"evicted", "no-gpu", "no-controller", "train"}) {
    cluster.end_pod(pod, 3);
  }
  cluster.set_pod_status("refused", R"({"phase": "Failed", "reason": "UnexpectedAdmissionError"})");
  ASSERT_TRUE(recorder.hears([](const Heard& heard) { return heard.failed_jobs.size() >= 2; }));
  const auto failed = recorder.heard().failed_jobs;
  EXPECT_EQ(failed[0].job, "default/Job/train");
  EXPECT_EQ(failed[0].reason, "pod train: main exited with status 3 (Error)");
  EXPECT_THAT(failed[0].nodes, ElementsAre("n2"));
  EXPECT_NEAR(failed[0].ended_ms, unix_now_ms(), 60'000);
  EXPECT_FALSE(failed[0].node_failed);
  EXPECT_TRUE(failed[1].node_failed);
  EXPECT_EQ(scheduler.retry_job(failed[1], {"n2"}),
            "left to its StatefulSet to retry; only a cordon keeps it off n2");
  EXPECT_EQ(scheduler.retry_job(failed[0], {}), "not retried: its Job is gone");
  const std::string jobs = "/apis/batch/v1/namespaces/default/jobs";
  cluster.admin("POST", jobs,
                "metadata: {name: train}\nspec: {template: {spec: {restartPolicy: Never, "
                "containers: [{name: main, image: work}]}}}");
  EXPECT_EQ(scheduler.retry_job(failed[0], {}), "left to its Job to retry");
  cluster.admin(
      "PATCH", jobs + "/train/status",
      R"({"status": {"conditions": [{"type": "FailureTarget", "status": "True", "reason": "BackoffLimitExceeded"}]}})");
  EXPECT_EQ(scheduler.retry_job(failed[0], {}),
            "not retried: its Job has given up (BackoffLimitExceeded)");
}

TEST(Kubernetes, WatchesMoreThanAPageOfNodesThroughARestartOfTheServer) {
  LocalKubernetes cluster;
  for (int index = 0; index < 260; ++index) {
    cluster.add_node(fmt::format("n{}", index));
  }
  const auto scheduler = scheduler_of(cluster.kubeconfig());
  const NewsRecorder recorder(*scheduler);
  ASSERT_TRUE(recorder.hears([](const Heard& heard) { return heard.nodes.size() == 260; }));
  tells_conditions_and_requests(cluster, recorder);
  tells_failed_jobs(cluster, *scheduler, recorder);
  EXPECT_EQ(recorder.heard().lists, 1);

  cluster.stop_server();
  EXPECT_TRUE(recorder.hears([](const Heard& heard) { return !heard.trouble.empty(); }));
  EXPECT_THROW(scheduler->look("n0"), std::runtime_error);
  cluster.start_server();
  EXPECT_TRUE(recorder.hears(
      [](const Heard& heard) { return heard.trouble.empty() && heard.nodes.size() == 259; }));
  // It has lost the history from before its restart.
  kubernetes::Api api(kubernetes::read_kubeconfig(cluster.kubeconfig(), ""));
  EXPECT_EQ(api.watch("/api/v1/nodes", "1", [](const json::value&, bool) {}, {}), std::nullopt);
}

fs::path kubeconfig_for(const Scratch& scratch, const std::string& server,
                        const std::string& user = "{}") {
  return scratch.write(
      "kubeconfig",
      fmt::format(
          "current-context: c\ncontexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n"
          "clusters: [{{name: k, cluster: {{server: '{}'}}}}]\nusers: [{{name: u, user: {}}}]\n",
          server, user));
}

// A real server cannot be made to answer in this order.
TEST(Kubernetes, ListsAgainAfterEitherFormOfExpiryAndResumesFromABookmark) {
  std::atomic<int> watches = 0;
  std::atomic<bool> has_resumed = false;
  const LocalServer server([&](const HttpRequest& request) -> HttpResponse {
    if (!contains(request.target, "watch=true")) {
      return {.body = R"({"metadata": {"resourceVersion": "5"}, "items": []})"};
    }
    if (contains(request.target, "/pods")) {
      return {};
    }
    has_resumed = request.target.ends_with("resourceVersion=9");
    switch (watches++) {
      case 0:
        return {.status = 410};
      case 1:
        return {.body = R"({"type": "ERROR", "object": {"code": 410}})"
                        "\n"};
      default:
        return {.body = R"({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "9"}}})"
                        "\n"};
    }
  });
  const Scratch scratch;
  const auto scheduler = scheduler_of(kubeconfig_for(scratch, server.url()));
  const NewsRecorder recorder(*scheduler);
  EXPECT_TRUE(comes_true([&] { return has_resumed.load(); }));
  EXPECT_EQ(recorder.heard().lists, 3);
  EXPECT_EQ(recorder.heard().trouble, "");
  EXPECT_LE(watches, 5);
}

TEST(Kubernetes, RefusesBadSettingsAndNeedsNoServerForGoodOnes) {
  const Scratch scratch;
  const auto refusal_of = [&](const std::string& server, const std::string& user,
                              const std::string& more = "") {
    return refusal([&] { scheduler_of(kubeconfig_for(scratch, server, user), more); });
  };
  const std::string server = fmt::format("https://127.0.0.1:{}", free_port());
  EXPECT_EQ(refusal_of(server, "{}"), "(accepted)");
  EXPECT_THAT(refusal_of(server, "{}", "context: d"), HasSubstr("unknown context 'd'"));
  EXPECT_THAT(refusal_of(server, "{}", "contex: c"), HasSubstr("settings:3: unknown key"));
  EXPECT_THAT(refusal_of(server, "{as: root}"),
              HasSubstr("kubeconfig:4: requal does not support 'as'"));
  EXPECT_THAT(refusal_of(server, "{client-key-data: '*'}"), HasSubstr("not base64"));
  EXPECT_THAT(refusal_of(server, "{client-key-data: AAAA}"), HasSubstr("cannot be used for TLS"));
  EXPECT_THAT(refusal_of("http://cluster.invalid", "{}"), HasSubstr("needs https"));
  EXPECT_THAT(refusal([&] { scheduler_of(scratch / "absent"); }), HasSubstr("absent"));
}

}  // namespace
}  // namespace requal
