#include <cstdlib>

#include "orchestrator/remediation/schedulers/slurm_output.hpp"
#include "orchestrator/remediation/schedulers/slurm_testing.hpp"

namespace requal {
namespace {

using remediation::NodeView;
using Heard = NewsRecorder::Heard;

std::unique_ptr<remediation::Scheduler> scheduler_of(const LocalSlurm& cluster) {
  return make_slurm(ConfigNode::parse_foreign("conf: slurm.conf\ninterval: 0.2 s", "settings"),
                    cluster.conf().parent_path());
}

TEST(Slurm, DrainsRequeuesAndResumesAfterAReboot) {
  LocalSlurm cluster({"a", "b"});
  const auto scheduler = scheduler_of(cluster);
  const NewsRecorder recorder(*scheduler);
  const NodeView before = scheduler->look("a");
  EXPECT_EQ(before,
            (NodeView{.name = "a", .is_ready = true, .boot_id = before.boot_id, .pool = "gpu"}));
  const std::string movable = cluster.submit("a");
  const std::string fixed = cluster.submit("a", "sleep 300", {"--no-requeue"});
  const NodeView drained = scheduler->cordon({"a"}, "m-1", "Xid 79\nState=IDLE \"x\"");
  EXPECT_EQ(cluster.state("a"), "MIXED+DRAIN");
  EXPECT_EQ(drained.cordon_mark, "m-1");
  EXPECT_THAT(drained.conditions, IsEmpty());
  EXPECT_EQ(scheduler->cordon({"a"}, "m-2", "another repair"), drained);
  EXPECT_EQ(scheduler->uncordon({"a"}, "m-2"), drained);
  setenv("SQUEUE_USERS", "nobody", 1);  // would hide both jobs
  EXPECT_THAT(scheduler->busy_with({"a"}), testing::UnorderedElementsAre(movable, fixed));
  unsetenv("SQUEUE_USERS");
  EXPECT_THAT(scheduler->requeue_jobs({"a"}), ElementsAre(movable));
  EXPECT_EQ(cluster.job(fixed, "State"), "RUNNING");
  setenv("SCANCEL_PARTITION", "another", 1);
  EXPECT_TRUE(comes_true([&] { return scheduler->drain({"a"}).empty(); }));
  unsetenv("SCANCEL_PARTITION");
  EXPECT_EQ(cluster.job(fixed, "State"), "CANCELLED");

  cluster.reboot("a");
  ASSERT_TRUE(recorder.hears(
      "a", [&](const NodeView& view) { return view.boot_id != before.boot_id && view.is_ready; }));
  EXPECT_EQ(cluster.state("a"), "DOWN+DRAIN");
  const NodeView rebooted = scheduler->look("a");
  EXPECT_EQ(rebooted.cordon_mark, "m-1");
  EXPECT_FALSE(scheduler->uncordon({"a"}, "m-1").is_cordoned);
  EXPECT_EQ(scheduler->uncordon({"a"}, "m-1").boot_id, rebooted.boot_id);
  EXPECT_TRUE(comes_true([&] { return cluster.job(movable, "State") == "RUNNING"; }));
  EXPECT_TRUE(comes_true([&] { return scheduler->look("a").is_ready; }));
  EXPECT_EQ(scheduler->look("a").boot_id, rebooted.boot_id);
  EXPECT_THAT(recorder.heard().failed_jobs, IsEmpty());
}

TEST(Slurm, LeavesTheDrainOfAnotherAndTakesOverANodeThatSlurmLost) {
  LocalSlurm cluster({"a", "b", "c"}, "SlurmdTimeout=3\nMessageTimeout=2");
  const auto scheduler = scheduler_of(cluster);
  const NewsRecorder recorder(*scheduler);
  scheduler->cordon({"a"}, "m-1", "x");
  cluster.run({"scontrol", "update", "NodeName=a", "State=DOWN", "Reason=new cables"});
  const NodeView theirs = scheduler->look("a");
  EXPECT_THAT(theirs.conditions, ElementsAre(remediation::NodeCondition{"node-drained-by-others",
                                                                        "down: new cables"}));
  EXPECT_EQ(scheduler->uncordon({"a"}, "m-1"), theirs);
  EXPECT_EQ(scheduler->cordon({"a"}, "m-1", "x"), theirs);
  EXPECT_TRUE(scheduler->cordon({"absent"}, "m-1", "x").is_gone);
  EXPECT_THAT(scheduler->drain({"absent"}), IsEmpty());
  for (const char* many : {"ALL", "a,b", "[a-b]", ""}) {
    EXPECT_THROW(scheduler->cordon({many}, "m-1", "x"), std::runtime_error) << many;
  }

  scheduler->cordon({"c"}, "m-4", "x");
  cluster.stop_node("b");
  cluster.stop_node("c");
  ASSERT_TRUE(
      comes_true([&] { return cluster.state("c") == "DOWN+DRAIN+NOT_RESPONDING"; }, Seconds(30)))
      << cluster.state("c");
  EXPECT_EQ(scheduler->look("c").cordon_mark, "m-4");
  EXPECT_THAT(faults_of(scheduler->look("c")), ElementsAre("node-not-ready"));
  ASSERT_TRUE(comes_true([&] { return cluster.state("b") == "DOWN+NOT_RESPONDING"; }));
  EXPECT_THAT(faults_of(scheduler->look("b")), ElementsAre("node-not-ready"));
  EXPECT_EQ(scheduler->cordon({"b"}, "m-3", "x").cordon_mark, "m-3");
  cluster.reboot("b");
  EXPECT_TRUE(recorder.hears(
      "b", [](const NodeView& view) { return view.is_ready && view.cordon_mark == "m-3"; }));

  cluster.stop_controller();
  EXPECT_TRUE(
      recorder.hears([](const Heard& heard) { return contains(heard.trouble, "scontrol"); }));
  const int lists = recorder.heard().lists;
  cluster.start_controller();
  EXPECT_TRUE(recorder.hears(
      [&](const Heard& heard) { return heard.trouble.empty() && heard.lists > lists; }));
}

TEST(Slurm, RetriesAFailedJobOnceAndElsewhere) {
  const LocalSlurm cluster({"n1", "n2", "n3"});
  const auto scheduler = scheduler_of(cluster);
  const NewsRecorder recorder(*scheduler);
  const auto failure = [&](size_t index) {
    recorder.hears([&](const Heard& heard) { return heard.failed_jobs.size() > index; });
    return recorder.heard().failed_jobs.at(index);
  };
  cluster.run({"scancel", cluster.submit("n1")});
  const std::string id = cluster.submit("n1", "exit 3", {"--array=4", "--exclude=n2"}) + "_4";
  const remediation::FailedJob first = failure(0);
  EXPECT_EQ(first.job, id);
  EXPECT_EQ(first.reason, "FAILED with status 3");
  EXPECT_THAT(first.nodes, ElementsAre("n1"));
  EXPECT_NEAR(first.ended_ms, unix_now_ms(), 60'000);
  EXPECT_EQ(scheduler->retry_job(first, {"n1"}), "requeued away from n1");
  EXPECT_EQ(scheduler->retry_job(first, {"n1"}), "requeued away from n1");
  EXPECT_THAT(failure(1).nodes, ElementsAre("n3"));
  EXPECT_EQ(failure(1).attempt, "1");
  EXPECT_EQ(scheduler->retry_job(first, {}), "not retried: a later attempt has begun");
  EXPECT_EQ(scheduler->retry_job({.job = "999"}, {}), "not retried: Slurm has forgotten it");

  cluster.submit("n2", "exit 1", {"--nodelist=n2"});
  EXPECT_EQ(scheduler->retry_job(failure(2), {"n2"}), "requeued, but it asks for n2 by name");
  cluster.run({"scancel", failure(2).job});
  cluster.submit("n[1-2]", "sleep 300", {"--nodes=2", "--no-requeue"});
  cluster.run({"scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=smoke"});
  EXPECT_TRUE(failure(3).node_failed);
  EXPECT_THAT(failure(3).nodes, ElementsAre("n1", "n2"));
  EXPECT_THAT(scheduler->retry_job(failure(3), {}), HasSubstr("forbids a requeue"));
}

TEST(Slurm, DrainsANodeThatHoldsOnePartOfAHeterogeneousJob) {
  const LocalSlurm cluster({"a", "b"});
  const auto scheduler = scheduler_of(cluster);
  const Scratch scratch;
  cluster.run({"sbatch", "--nodelist=a", ":", "--nodelist=b", scratch.script("job", "sleep 300")});
  ASSERT_TRUE(comes_true([&] { return !scheduler->busy_with({"b"}).empty(); }));
  scheduler->cordon({"b"}, "m-1", "x");
  EXPECT_THAT(scheduler->drain({"b"}), Not(Contains(HasSubstr("command"))));
  EXPECT_TRUE(comes_true(
      [&] { return scheduler->busy_with({"a"}).empty() && scheduler->busy_with({"b"}).empty(); },
      Seconds(20)));
  EXPECT_EQ(cluster.run({"squeue", "--noheader", "--format=%T"}), "PENDING\nPENDING");
}

TEST(Slurm, ReadsAnExitCodeAsEachReleasePrintsIt) {
  const auto status_of = [](const std::string& cell) {
    return slurm::parse_jobs("7|FAILED|0|1|1|5|" + cell + "|a||\n").at(0).wait_status;
  };
  EXPECT_EQ(status_of("768"), 768);
  EXPECT_EQ(status_of("3:0"), 768);
  EXPECT_EQ(status_of("0:9"), 9);
  EXPECT_EQ(status_of(""), 0);
}

TEST(Slurm, OurMarkOutlivesTheReasonOfABadRegistrationAndNoOther) {
  slurm::OwnDrains drains;
  const auto mark_after = [&](const std::string& state, const std::string& reason) {
    const std::string output = "NodeName=a\n State=" + state + "\n Reason=" + reason + " [x@1]\n";
    return slurm::parse_nodes(output, drains).at(0).cordon_mark;
  };
  const std::string lost = "gres/gpu count reported lower than configured (7 < 8)";
  EXPECT_EQ(mark_after("IDLE+DRAIN+INVALID_REG", lost), "");
  EXPECT_EQ(mark_after("IDLE+DRAIN", "requal-m1: Xid 79"), "m1");
  EXPECT_EQ(mark_after("IDLE+DRAIN+INVALID_REG", lost), "m1");
  EXPECT_EQ(mark_after("IDLE+DRAIN", lost), "m1");
  EXPECT_EQ(mark_after("IDLE+DRAIN+INVALID_REG", "mine now"), "");
  EXPECT_EQ(mark_after("IDLE+DRAIN+INVALID_REG", lost), "");
}

TEST(Slurm, RefusesBadSettingsAndOutputOfAnotherShape) {
  const Scratch scratch;
  const auto refusal_of = [&](const std::string& settings) {
    return refusal(
        [&] { make_slurm(ConfigNode::parse_foreign(settings, "settings"), scratch.path()); });
  };
  EXPECT_EQ(refusal_of("interval: 5"), "(accepted)");
  EXPECT_THAT(refusal_of("interval: 0 s"), HasSubstr("settings:1: 'interval' must be"));
  EXPECT_THAT(refusal_of("conf: absent"), HasSubstr("is no file"));
  slurm::OwnDrains drains;
  EXPECT_THROW(slurm::parse_nodes("", drains), std::runtime_error);
  EXPECT_THROW(slurm::parse_nodes("NodeName=a\n", drains), std::runtime_error);
  EXPECT_THROW(slurm::parse_jobs("1|RUNNING|\n"), std::runtime_error);
}

}  // namespace
}  // namespace requal
