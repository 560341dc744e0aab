// Jobs under a real Slurm and a real Kubernetes.
#include "orchestrator/remediation/schedulers/kubernetes_objects.hpp"
#include "orchestrator/remediation/schedulers/kubernetes_testing.hpp"
#include "orchestrator/store/campaign_records.hpp"
#include "orchestrator/validation/jobs/job_testing.hpp"
#include "platform/http_testing.hpp"

namespace requal::jobs {
namespace {

using kubernetes::items_at;
using kubernetes::text_at;

class SlurmJobs : public Jobs {
 protected:
  [[nodiscard]] bool job_comes_to(const std::string& node, const std::string& state) const {
    return comes_true([&] {
      const Strings states = jobs_for(node);
      return !states.empty() && states.back() == state;
    });
  }
  static int64_t count(const Answer& campaign, const char* state) {
    return campaign.document.at("digest").at("counts").at(state).as_int64();
  }

  [[nodiscard]] bool member_comes_to(const std::string& host, MemberState state) const {
    return comes_true([&] {
      Store opened = store();
      Transaction transaction = opened.read();
      const auto member = CampaignBook(transaction).member(1, host);
      return member && member->state == state;
    });
  }

  // Neither the engine nor a campaign of VMs may take the server's machine for the host.
  void expect_only_jobs_to_validate(const std::string& host) {
    const std::string refusal = "a campaign with --cluster batch validates";
    const size_t runs = store().read().runs(host, 10).size();
    EXPECT_EQ(send(admin, "POST", "/v1/hosts/" + host + "/vacate", "{}").status, 202);
    EXPECT_TRUE(shows("/v1/events", refusal));
    EXPECT_THAT(
        send(admin, "POST", "/v1/campaign-previews", encode(CampaignSpec{.hosts = host})).body,
        HasSubstr(refusal));
    EXPECT_THAT(call({"campaign", "start", "--hosts", host, "--wait"}).dump(), HasSubstr(refusal));
    EXPECT_EQ(state_of(host), "unverified");
    EXPECT_EQ(store().read().runs(host, 10).size(), runs);
  }

  void abort_its_return_and_ask_again(const std::string& host) {
    ASSERT_TRUE(job_comes_to(host, "RUNNING"));
    ok({"abort", host});
    ASSERT_TRUE(shows("/v1/events", "node.kept-out")) << "it is not tried again by itself";
    EXPECT_EQ(send(admin, "POST", "/v1/hosts/" + host + "/qualify", "{}").status, 202);
    ASSERT_TRUE(job_comes_to(host, "RUNNING"));
  }

  // "a" is idle and stalled. "b" is busy, and heads the line since it was never judged.
  void steer_a_campaign_of_one_slot(const std::string& settings) {
    const size_t jobs_before = jobs_for("b").size();
    serve(settings);
    ok({"campaign", "start", "--cluster", "batch", "--per-pool", "1"});
    ASSERT_TRUE(job_comes_to("a", "RUNNING")) << "the busy node keeps the slot";
    EXPECT_EQ(jobs_for("b").size(), jobs_before + 1);
    ok({"campaign", "pause", "1"});
    serve(settings);
    unstall("a");
    ASSERT_TRUE(member_comes_to("a", MemberState::passed)) << "a pause ends no job that runs";

    ok({"campaign", "resume", "1"});
    ASSERT_TRUE(job_comes_to("b", "PENDING"));
    ok({"campaign", "pause", "1"});
    ASSERT_TRUE(member_comes_to("b", MemberState::waiting));
    EXPECT_EQ(jobs_for("b").back(), "CANCELLED");

    ok({"campaign", "resume", "1"});
    ASSERT_TRUE(job_comes_to("b", "PENDING"));
    serve("");  // which cannot follow the job
    EXPECT_TRUE(member_comes_to("b", MemberState::not_reached));
    EXPECT_FALSE(store().read().lease("b"));
    EXPECT_EQ(state_of("b"), "allocated");
    server.reset();
  }
};

TEST_F(SlurmJobs, ACampaignRunsThroughSlurmToItsDigestThoughTheServerIsKilled) {
  const std::string settings = start_slurm({"a", "b", "c"});
  plant_fault("b");
  stall("b");
  stall("c");
  const std::string tenant_of_a = slurm->submit("a");
  serve(settings);
  ok({"campaign", "start", "--cluster", "batch"});
  ASSERT_TRUE(job_comes_to("b", "RUNNING") && job_comes_to("c", "RUNNING"));
  const std::string tenant_of_b = slurm->run({"sbatch", "--parsable", "-w", "b", "--wrap", "true"});
  ASSERT_TRUE(job_comes_to("a", "PENDING")) << "its tenant has one CPU of eight";

  fs::rename(*this / "plan.yaml", *this / "elsewhere");  // as on another server's machine
  serve(settings);                                       // which kills the first
  slurm->run({"scancel", tenant_of_a});
  slurm->run({"scancel", "--nodelist=c"});
  unstall("b");
  const Answer campaign = call({"campaign", "show", "1", "--wait"});
  ASSERT_EQ(campaign.status, 1) << campaign.dump();
  EXPECT_EQ(count(campaign, "passed"), 1);
  EXPECT_EQ(count(campaign, "failed"), 1);
  EXPECT_THAT(dump_json(campaign.document.at("digest").at("not_reached")),
              HasSubstr("its job was taken away: CANCELLED"));
  EXPECT_THAT(get("/v1/events"), HasSubstr("1 passed, 1 failed, 0 marginal, 1 not reached"));
  for (const auto& [node, state] :
       {std::pair{"a", "allocated"}, {"b", "quarantined"}, {"c", "allocated"}}) {
    EXPECT_EQ(state_of(node), state);
    EXPECT_EQ(jobs_for(node).size(), 1) << node;
  }
  const std::vector<Ticket> tickets = store().read().tickets();
  ASSERT_EQ(tickets.size(), 1);
  EXPECT_EQ(tickets[0].faults.at(0).finding.code, "low-capacity");
  EXPECT_THAT(slurm->run({"sinfo", "-hRo", "%N %E"}), testing::StartsWith("b requal-failed: run"));
  EXPECT_EQ(ok({"judge", site.run_dir(store().read().runs("a", 1).at(0).id)}).text("verdict"),
            "pass");
  EXPECT_THAT(list_folder(*this / "results"), IsEmpty());

  fs::rename(*this / "elsewhere", *this / "plan.yaml");
  // It was not mended, so its ticket opens again.
  ok({"ticket", "close", "1"});
  ASSERT_TRUE(comes_true([&] {
    return store().read().host("b").state == HostState::quarantined &&
           !contains(slurm->run({"scontrol", "show", "reservation"}), "requal-b");
  }));
  EXPECT_THAT(slurm->state("b"), HasSubstr("DRAIN"));

  heal("b");
  stall("b");
  ok({"ticket", "close", "1"});
  abort_its_return_and_ask_again("b");
  serve(settings);
  EXPECT_EQ(slurm->job(tenant_of_b, "State"), "PENDING");
  unstall("b");
  EXPECT_TRUE(comes_true([&] { return slurm->job(tenant_of_b, "State") == "COMPLETED"; }));
  EXPECT_TRUE(shows("/v1/events", "it takes jobs again"));
  EXPECT_EQ(state_of("b"), "allocated");
  EXPECT_EQ(jobs_for("b").size(), 4);
  expect_only_jobs_to_validate("c");
  EXPECT_EQ(ticket_count(), 1);
}

TEST_F(SlurmJobs, AJobIsTakenUpAgainOrAbortedOrNeverPlaced) {
  const std::string settings = start_slurm({"a", "b"});
  configure(settings);
  slurm->submit("b");
  EXPECT_THAT(reason_for(queue::AttemptEnd::never_placed, attempt_at("b", "busy", 1000)),
              HasSubstr("did not start"));
  EXPECT_THAT(jobs_for("b"), Not(Contains("PENDING")));
  EXPECT_THAT(store().read().runs("b", 1), IsEmpty());
  auto waiting = begin("b", "waiting");
  ASSERT_TRUE(job_comes_to("b", "PENDING"));
  EXPECT_TRUE(aborts_when_cancelled(std::move(waiting)));
  EXPECT_EQ(jobs_for("b").back(), "CANCELLED");

  stall("a");
  const std::stop_source stop;
  auto first = begin("a", "resumed", stop.get_token());
  ASSERT_TRUE(job_comes_to("a", "RUNNING"));
  EXPECT_THAT(reason_for(queue::AttemptEnd::not_started, attempt_at("a", "another")),
              HasSubstr("busy with run"));
  stop.request_stop();
  EXPECT_THROW(first.get(), std::runtime_error);
  {
    // As if the first call had died before it could note that sbatch had succeeded.
    Store opened = store();
    Transaction transaction = opened.write();
    requal::Run run = transaction.runs("a", 1).at(0);
    run.journal.step = Step::booting;
    transaction.save_run(run);
    transaction.commit();
  }
  configure(settings);
  unstall("a");
  const Qualification resumed = qualify("a", "resumed");
  EXPECT_EQ(resumed.run.judgement.verdict, Verdict::pass) << findings_of(resumed);
  EXPECT_GT(resumed.run.judgement.outcomes.back().duration_s, 0.09);
  EXPECT_EQ(jobs_for("a").size(), 1);

  stall("a");
  auto running = begin("a", "aborted");
  ASSERT_TRUE(job_comes_to("a", "RUNNING"));
  EXPECT_EQ(ok({"abort", "a"}).text("host_state"), "allocated");
  EXPECT_TRUE(running.get().was_aborted);
  EXPECT_TRUE(job_comes_to("a", "CANCELLED"));
  steer_a_campaign_of_one_slot(settings);

  // A job of ours that fails is not the engine's to retry.
  unstall("a");
  script("node's agent", "echo no driver >&2; exit 1");
  EXPECT_THAT(findings_of(qualify("a", "broken")), AllOf(HasSubstr("FAILED"), HasSubstr("driver")));
  const std::string theirs = slurm->submit("a", "false", {"--no-requeue"});
  {
    const NewsRecorder recorder(*nodes);
    ASSERT_TRUE(recorder.hears([&](const NewsRecorder::Heard& heard) {
      return std::ranges::count(heard.failed_jobs, theirs, &remediation::FailedJob::job) > 0;
    }));
    EXPECT_EQ(recorder.heard().failed_jobs.size(), 1);
  }

  configure(replace_all(settings, "partition: gpu", "partition: gpus"));
  EXPECT_THAT(reason_for(queue::AttemptEnd::never_placed, attempt_at("a", "refused")),
              HasSubstr("partition"));
}

// It plays the kubelet of the node "a".
class KubernetesJobs : public Jobs {
 protected:
  static constexpr const char* kPods = "/api/v1/namespaces/requal-jobs/pods";

  KubernetesJobs() {
    cluster.start_controllers(",resourceclaim-controller");
    const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/requal-jobs/";
    const Strings paths{"/api/v1/namespaces", rbac + "roles", rbac + "rolebindings"};
    const Strings documents = split(
        replace_all(slurp(REQUAL_SOURCE_DIR "/packaging/kubernetes/jobs.yaml"), "\n---\n", "\f"),
        "\f");
    for (size_t index = 0; index < documents.size(); ++index) {
      cluster.admin("POST", paths.at(index), documents[index]);
    }
    cluster.add_node("a");
    cluster.patch_node("a", R"({"spec": {"taints": null}})");  // it was born not ready
    cluster.patch_node("a/status", fmt::format(R"({{"status": {{
        "allocatable": {{"nvidia.com/gpu": "7", "cpu": "8", "pods": "110"}},
        "addresses": [{{"type": "InternalIP", "address": "127.0.0.1"}}],
        "daemonEndpoints": {{"kubeletEndpoint": {{"Port": {}}}}}}}}})",
                                               parse_url(kubelet.url()).endpoint.port));
    add_hosts({"a"});
    configure(
        fmt::format("clusters: {{k: {{kubernetes: {{kubeconfig: '{}'}}, jobs: {{image: "
                    "'requal:1', interval: 0.2 s}}}}}}",
                    cluster.kubeconfig().string()));
    comes_true([&] { return batch->scheduler().list({}).empty(); });  // until the role holds
  }

  // Until a pod that is not leaving has these words, which makes it `pod`.
  bool finds_pod_with(const std::string& words) {
    return comes_true([&] {
      const json::value listed = cluster.admin("GET", kPods);
      for (const json::value& each : items_at(listed, "/items")) {
        if (kubernetes::find_at(each, "/metadata/deletionTimestamp") == nullptr &&
            contains(dump_json(each), words)) {
          pod = each;
          return true;
        }
      }
      return false;
    });
  }

  // Once the scheduler has placed the run's pod, that comes to this status.
  Qualification play(std::future<Qualification> run, const std::string& status) {
    if (!finds_pod_with(R"("nodeName":"a")")) {
      cancelling.request_stop();
      return run.get();
    }
    const std::string path = kPods + ("/" + text_at(pod, "/metadata/name"));
    if (contains(status, "Running")) {
      write("pod.log",
            output_of(from_json<Strings>(pod.at_pointer("/spec/containers/0/command")), machine));
    }
    cluster.admin("PATCH", path + "/status", R"({"status": )" + status + "}");
    Qualification result = run.get();
    EXPECT_TRUE(comes_true([&] {
      return contains(cluster.try_admin("GET", path).body, "deletionTimestamp");
    })) << "the pod outlives its run";
    cluster.admin("DELETE", path + "?gracePeriodSeconds=0");
    fs::remove(*this / "pod.log");
    return result;
  }
  std::future<Qualification> next_run() { return begin("a", key += "-Next"); }

  LocalKubernetes cluster;
  const LocalServer kubelet{
      [this](const HttpRequest& request) {
        const std::string log = fs::exists(*this / "pod.log") ? slurp(*this / "pod.log") : "";
        const bool wants_tail = contains(request.target, "tailLines=1");
        return HttpResponse{.body = log.substr(wants_tail ? log.rfind("\n{") + 1 : 0)};
      },
      server_tls(cluster.folder() / "server.crt", cluster.folder() / "server.key")};
  std::string key = "Night";
  json::value pod;
};

TEST_F(KubernetesJobs, WaitForTheGpusAndPassOnlyOurOwnCordon) {
  const std::string running = R"({"phase": "Running"})";
  plant_fault("a");
  cluster.add_pod("a", "tenant", 1);
  auto first = next_run();
  EXPECT_TRUE(finds_pod_with("Insufficient nvidia.com/gpu"));
  cluster.end_pod("tenant", 0);
  EXPECT_EQ(play(std::move(first), running).host_state, HostState::quarantined);
  EXPECT_EQ(text_at(pod, "/spec/containers/0/resources/limits/nvidia.com~1gpu"), "7");
  EXPECT_EQ(text_at(pod, "/spec/containers/0/resources/requests/cpu"), "4");
  EXPECT_EQ(nodes->look("a").cordon_mark, "failed");

  heal("a");
  ok({"ticket", "close", "1"});
  EXPECT_THAT(findings_of(play(next_run(), R"({"containerStatuses":
                  [{"name": "plan", "state": {"waiting": {"reason": "InvalidImageName"}}}]})")),
              HasSubstr("InvalidImageName"));
  EXPECT_TRUE(nodes->look("a").is_cordoned);
  EXPECT_EQ(play(next_run(), running).host_state, HostState::allocated);
  EXPECT_FALSE(nodes->look("a").is_cordoned);

  // A pod of ours that fails is not the engine's to retry.
  pod.as_object()["status"] = json::object{{"phase", "Failed"}};
  EXPECT_FALSE(kubernetes::failure_of(pod, {"nvidia.com/gpu"}));
  pod.at("metadata").as_object().erase("labels");
  EXPECT_TRUE(kubernetes::failure_of(pod, {"nvidia.com/gpu"}));

  cluster.patch_node("a", R"({"spec": {"unschedulable": true}})");
  auto shut_out = next_run();
  EXPECT_TRUE(finds_pod_with("were unschedulable"));
  EXPECT_TRUE(aborts_when_cancelled(std::move(shut_out)));
  EXPECT_THAT(batch->scheduler().list({}), IsEmpty());
}

TEST_F(KubernetesJobs, StartOnANodeThatOffersItsGpusOnlyAsSlicesOrByClaim) {
  write("a.yaml", "version: 1\nparts: {gpu: {count: 2}}\nend: true\n");
  const auto offer = [&](const std::string& resources) {
    cluster.patch_node("a/status", R"({"status": {"allocatable": {)" + resources + "}}}");
  };
  offer(R"("nvidia.com/gpu": "0", "nvidia.com/mig-1g.10gb": "7", "nvidia.com/mig-3g.40gb": "2")");
  auto run = next_run();
  EXPECT_TRUE(finds_pod_with(R"("nodeName":"a")"));
  EXPECT_THAT(dump_json(pod),
              HasSubstr(R"("limits":{"nvidia.com/mig-1g.10gb":"7","nvidia.com/mig-3g.40gb":"2"})"));
  EXPECT_TRUE(aborts_when_cancelled(std::move(run)));

  offer(R"("nvidia.com/mig-1g.10gb": null, "nvidia.com/mig-3g.40gb": null)");
  const std::string dra = "/apis/resource.k8s.io/v1/";
  for (const std::string type : {"mig", "gpu"}) {
    cluster.admin("POST", dra + "deviceclasses",
                  replace_all(R"(metadata: {name: TYPE.nvidia.com}
spec: {selectors: [{cel: {expression: "device.attributes['gpu.nvidia.com'].type == 'TYPE'"}}]})",
                              "TYPE", type));
    cluster.admin("POST", dra + "resourceslices",
                  replace_all(R"(metadata: {name: TYPE}
spec:
  driver: gpu.nvidia.com
  nodeName: a
  pool: {name: TYPE, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: TYPE-0, attributes: {type: {string: TYPE}}}
    - {name: TYPE-1, attributes: {type: {string: TYPE}}})",
                              "TYPE", type));
    cluster.admin("DELETE", std::string(kPods) + "?gracePeriodSeconds=0");  // as a kubelet would
    run = next_run();
    EXPECT_TRUE(finds_pod_with("requal-all-" + type));
    EXPECT_TRUE(comes_true([&] {
      const std::string claims = dump_json(cluster.admin("GET", dra + "resourceclaims"));
      return contains(claims, R"("device":")" + type + "-0") &&
             contains(claims, R"("device":")" + type + "-1");
    })) << dump_json(pod);
    EXPECT_TRUE(aborts_when_cancelled(std::move(run)));
  }
}

TEST_F(KubernetesJobs, AMemberOfAGroupGetsAJobOfItsOwnThatMeetsAtTheFirstNodesAddress) {
  write("a.yaml", "version: 1\nparts: {hca: {count: 1}}\nend: true\n");
  cluster.add_node("b");
  cluster.patch_node(
      "b/status", R"({"status": {"addresses": [{"type": "InternalIP", "address": "127.0.0.2"}]}})");
  queue::Attempt attempt = attempt_at("a", "seat-1");
  attempt.job.choices.only = {"ib-peer"};
  attempt.job.seat = GroupSeat{.id = "group",
                               .secret = "ours",
                               .hosts = {"b", "a"},
                               .keys = {"seat-0", "seat-1"},
                               .addresses = {0, 1},
                               .index = 1,
                               .steps = 1,
                               .tests = {{0, GroupLoad::rdma, {0, 1}}}};
  auto run = std::async(std::launch::async, [&] { return must(run_job(*batch, attempt).last); });
  EXPECT_TRUE(finds_pod_with(R"("nodeName":"a")"));
  EXPECT_TRUE(aborts_when_cancelled(std::move(run)));
  const Job job = decode<Order>(store().read().runs("a", 1).at(0).order).job;
  EXPECT_EQ(describe(must(job.gathering).group.leader), "127.0.0.2:21000");
}

TEST_F(KubernetesJobs, ANewNodesTaintGivesWayOnlyToTheCordonThatAPassLifts) {
  cluster.patch_node("a", R"({"spec": {"taints": [{"key": "requal/new", "effect": "NoSchedule"},
                                                 {"key": "theirs", "effect": "NoSchedule"}]}})");
  EXPECT_TRUE(nodes->cordon({"a"}, "7", "a repair").is_new);
  EXPECT_TRUE(nodes->uncordon({"a"}, "7").is_new);
  EXPECT_EQ(batch->scheduler().cordon("a", "it is new"), Cordon::ours);
  EXPECT_EQ(dump_json(cluster.node("a").at_pointer("/spec/taints")),
            R"([{"key":"theirs","effect":"NoSchedule"}])");

  nodes->delete_node({"a", "that-of-an-older-namesake"});
  const remediation::NodeView view = nodes->look("a");
  ASSERT_FALSE(view.is_gone);
  for (int twice = 0; twice < 2; ++twice) {
    nodes->delete_node({"a", view.uid});
  }
  EXPECT_TRUE(nodes->look("a").is_gone);
}

TEST_F(SlurmJobs, ANewNodeTakesNoJobUntilItHasPassed) {
  std::string settings = start_slurm({"bad", "old"}, {"good"});
  plant_fault("bad");
  for (const char* node : {"good", "bad"}) {
    slurm->run({"scontrol", "update", std::string("NodeName=") + node, "State=DRAIN",
                "Reason=requal-new: joined"});
  }
  const std::string tenant = slurm->run({"sbatch", "--parsable", "-w", "good", "--wrap", "true"});
  stall("good");
  serve(replace_all(settings, "patience: 1 s", "new_nodes: {profile: good.yaml, pool: metal}"));
  ASSERT_TRUE(job_comes_to("good", "RUNNING"));
  EXPECT_EQ(slurm->job(tenant, "State"), "PENDING");
  unstall("good");
  EXPECT_TRUE(comes_true([&] { return slurm->job(tenant, "State") == "COMPLETED"; }));
  EXPECT_TRUE(comes_true([&] { return state_of("bad") == "quarantined"; }));
  EXPECT_TRUE(comes_true([&] { return slurm->state("bad") == "IDLE+DRAIN"; }));
  EXPECT_EQ(state_of("good"), "allocated");
  EXPECT_EQ(jobs_for("good").size(), 1);
  EXPECT_THAT(jobs_for("old"), IsEmpty());
}

TEST_F(Jobs, BadSettingsAreRefusedWithTheirLine) {
  fs::create_directory(*this / "open");
  fs::permissions(*this / "open", fs::perms::all);
  for (const auto& [entry, words] : std::map<std::string, std::string>{
           {"jobs: {results: .}", "needs the cluster's"},
           {"slurm: {}, jobs: {}", "results"},
           {"slurm: {}, jobs: {results: absent}", "is no folder"},
           {"slurm: {}, jobs: {results: open}", "anyone may write"},
           {"slurm: {}, jobs: {results: ., image: x}", "unknown key 'image'"},
           {"slurm: {}, jobs: {results: ., options: [script.sh]}", "one long option"},
           {"slurm: {}, jobs: {results: ., time_limit: 5 s}", "must be from 60 s"},
           {"slurm: {}, jobs: {results: ., patience: 2 h}", "to 3600 s"},
           {"slurm: {}, kubernetes: {}", "at most one scheduler"}}) {
    const std::string settings = "clusters:\n  c: {" + entry + "}";
    EXPECT_THAT(refusal([&] { configure(settings); }),
                AllOf(HasSubstr("server.yaml:2"), HasSubstr(words)));
  }
}

}  // namespace
}  // namespace requal::jobs
