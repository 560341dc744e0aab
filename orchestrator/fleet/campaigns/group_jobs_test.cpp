// Groups as jobs of a real Slurm, with the real checks and stand-ins for NVIDIA's libraries.
#include "harness/kit/gpu/testing.hpp"
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/validation/jobs/testing.hpp"

namespace requal {
namespace {

class SlurmGroups : public BareMetalTest {
 protected:
  // Each node's agent sees a made-up machine of its own, with one GPU and one rail.
  void SetUp() override {
    settings = start_slurm(names);
    std::string cases;
    for (const std::string& name : names) {
      GpuHost& machine = machines[name];
      machine.add_gpus(1);
      machine.add_hca(0x40, "mlx5_1");
      machine.limit("check: nccl-cluster, figure: all_reduce, min: 20 GB/s");
      Strings words = machine.stand_in_environment();
      words.push_back("NCCL_HOSTID=" + name);
      cases += fmt::format("{}) export {}; root={};;\n", name, shell_words(words),
                           shell_words({machine.path()}));
      ok({"host", "set", name, "--profile", machines.at(names[0]).profile()});
    }
    script("node's agent",
           fmt::format("case $SLURMD_NODENAME in\n{}esac\n"
                       "for _ in $(seq 900); do [ -e {}$SLURMD_NODENAME ] && sleep 0.1; done\n"
                       "exec {} \"$@\" --sysroot \"$root\"",
                       cases, shell_words({*this / "stall-"}),
                       shell_words({site.programs_dir / "requal-agent"})));
    serve(settings);
  }

  void start_groups() const {
    ok({"campaign", "start", "--groups", "--cluster", "batch", "--only", "nccl-cluster",
        "--per-pool", "3"});
  }
  // "3 RUNNING": the nodes and state of each job that Slurm remembers.
  [[nodiscard]] Strings jobs() const {
    return split(slurm->run({"squeue", "-h", "--states=all", "--sort=i", "--format=%D %T"}), "\n");
  }
  [[nodiscard]] Strings verdicts() const {
    Strings all;
    const Answer answer = call({"campaign", "show", "1", "--hosts"});
    for (const json::value& host : answer.list("hosts")) {
      all.push_back(text_member(host, "host") + " " + text_member(host, "state"));
    }
    std::ranges::sort(all);
    return all;
  }
  void expect_nothing_stranded() const {
    EXPECT_TRUE(comes_true([&] { return slurm->run({"squeue", "-h"}).empty(); }));
    EXPECT_THAT(store().read().leased_hosts(), IsEmpty());
    Store opened = store();
    Transaction transaction = opened.read();
    EXPECT_THAT(QueueBook(transaction).open(), IsEmpty());
    EXPECT_THAT(list_folder(*this / "results"), IsEmpty());
  }

  const Strings names{"a", "b", "c"};
  std::map<std::string, GpuHost> machines;
  std::string settings;
};

TEST_F(SlurmGroups, ThreeNodesRunOneJobThoughTheServerIsKilled) {
  stall("c");
  start_groups();
  ASSERT_TRUE(comes_true([&] { return jobs() == Strings{"3 RUNNING"}; })) << join(jobs());
  server.reset();  // by SIGKILL
  unstall("c");
  serve(settings);
  const Answer digest = call({"campaign", "show", "1", "--wait"});
  EXPECT_EQ(digest.status, 0) << digest.dump();
  EXPECT_THAT(verdicts(), ElementsAre("a passed", "b passed", "c passed"));
  EXPECT_EQ(jobs().size(), 1);
  EXPECT_THAT(slurp(site.run_dir(store().read().runs("a", 1).at(0).id) / "ocp.jsonl"),
              HasSubstr("all_reduce"));
  expect_nothing_stranded();
}

TEST_F(SlurmGroups, TheNodeThatSlowsCollectivesIsNarrowedDownDrainedAndTestedWithAPeerOnReturn) {
  machines.at("b").given("0 nvlink_gb_s 5");
  start_groups();
  const Answer digest = call({"campaign", "show", "1", "--wait"});
  EXPECT_EQ(digest.status, 1) << digest.dump();
  EXPECT_THAT(verdicts(), ElementsAre("a passed", "b failed", "c passed")) << digest.dump();
  ASSERT_EQ(ticket_count(), 1);
  EXPECT_TRUE(comes_true([&] { return contains(slurm->state("b"), "DRAIN"); }));
  expect_nothing_stranded();

  machines.at("b").given("0 nvlink_gb_s 48");
  ok({"ticket", "close", "1"});
  EXPECT_TRUE(comes_true([&] { return state_of("b") == "allocated"; }, Seconds(120)))
      << ok({"host", "show", "b"}).dump() << get("/v1/events");
  EXPECT_THAT(jobs(), Contains(testing::StartsWith("2 ")));
  EXPECT_TRUE(comes_true([&] { return slurm->state("b") == "IDLE"; }));
}

TEST_F(SlurmGroups, TheSchedulerSaysWhichNodeKeepsAGroupWaiting) {
  slurm->submit("b");
  const ConfigNode root = ConfigNode::parse_foreign(settings, "server.yaml");
  EXPECT_THAT(read_scheduler(root.at("clusters").entries().at(0), path()).jobs->busy_among(names),
              ElementsAre("b"));
}

TEST_F(SlurmGroups, ACancelledCampaignEndsItsJobAndBlamesNobody) {
  stall("b");
  start_groups();
  ASSERT_TRUE(comes_true([&] { return jobs() == Strings{"3 RUNNING"}; })) << join(jobs());
  ok({"campaign", "cancel", "1"});
  call({"campaign", "show", "1", "--wait"});
  expect_nothing_stranded();
  EXPECT_EQ(ticket_count(), 0);
  EXPECT_EQ(state_of("b"), "allocated");
}

}  // namespace
}  // namespace requal
