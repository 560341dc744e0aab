// Jobs under a made-up scheduler: what their output counts for, and a failed node's way back.
#include "orchestrator/server/dispatcher.hpp"
#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/jobs/job_runner.hpp"
#include "orchestrator/validation/jobs/job_testing.hpp"
#include "orchestrator/validation/jobs/withdrawal.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::jobs {
namespace {

// A scheduler that runs each job at once, and whose way back for the output may harm it.
class HarmfulScheduler final : public JobScheduler {
 public:
  std::string address_of(const std::string& /*node*/) override { return "127.0.0.1"; }
  explicit HarmfulScheduler(const FakeMachine& machine) : machine_(machine) {}

  [[nodiscard]] std::string image() const override { return ""; }
  void submit(const Submission& job) override {
    name_ = job.name;
    output_ = harm(output_of(job.command, machine_));
  }
  std::map<std::string, JobStatus> list(const std::stop_token& /*stop*/) override {
    ++lists;
    return {{name_, {JobPhase::ended, "FAILED"}}};
  }
  std::string output(const std::string& name, Extent /*extent*/) override {
    return name == name_ ? output_ : "";
  }
  void cancel(const std::string& /*name*/) override { output_.clear(); }

  Cordon cordon_of(const std::string& /*node*/) override { return node; }
  Cordon cordon(const std::string& /*node*/, const std::string& /*reason*/) override {
    return node = node == Cordon::none ? Cordon::ours : node.load();
  }
  Cordon uncordon(const std::string& /*node*/) override {
    return node = node == Cordon::ours ? Cordon::none : node.load();
  }

  std::function<std::string(const std::string&)> harm = [](auto& output) { return output; };
  std::atomic<Cordon> node = Cordon::none;
  std::atomic<int> lists = 0;

 private:
  const FakeMachine& machine_;
  std::string name_;
  std::string output_;
};

class HarmedJobs : public Jobs {
 protected:
  HarmedJobs() {
    add_hosts({"a"});
    batch = std::make_shared<Cluster>(JobSettings{.cluster = "c", .interval = Seconds(0.01)},
                                      std::unique_ptr<JobScheduler>(scheduler));
  }

  [[nodiscard]] bool is_withdrawn(const std::string& host) const {
    Store opened = store();
    Transaction transaction = opened.read();
    return JobRecords(transaction).withdrawal(host).has_value();
  }
  [[nodiscard]] NodeKeeper keeper() const {
    return {site, *batch, [](Transaction&) {}};
  }

  HarmfulScheduler* scheduler = new HarmfulScheduler(machine);  // the batch's
};

TEST_F(HarmedJobs, OutputThatIsNotWholeOrNotOursIsInconclusive) {
  std::string earlier;
  scheduler->harm = [&](auto& output) { return "sudo: a warning\n" + (earlier = output); };
  EXPECT_EQ(qualify("a", "whole").run.judgement.verdict, Verdict::pass);
  const auto without_line = [](const std::string& output, size_t from_end) {
    Strings lines = split(output, "\n");
    lines.erase(lines.end() - static_cast<ptrdiff_t>(from_end));
    return join(lines, "\n") + "\n";
  };
  const std::map<std::string, decltype(scheduler->harm)> harms{
      {"it said: exec: not found", [](auto&) { return "exec: not found\n"; }},
      {"it gave no results", [](auto&) { return ""; }},
      {"wrong-run", [&](auto&) { return earlier; }},
      {"cut-off", [&](auto& output) { return without_line(output, 1); }},
      {"it is missing", [&](auto& output) { return without_line(output, 3); }},
      {"unsafe name", [](auto& output) {
         return replace_all(output, R"("testStepEnd":{)", R"("file":{"displayName":"..",)");
       }}};
  for (const auto& [words, harm] : harms) {
    scheduler->harm = harm;
    const Qualification result = qualify("a", content_id(words));
    EXPECT_EQ(result.run.judgement.verdict, Verdict::inconclusive) << words;
    EXPECT_THAT(findings_of(result), HasSubstr(words));
    EXPECT_EQ(result.host_state, HostState::allocated);
  }
  EXPECT_EQ(ticket_count(), 0);
}

TEST_F(HarmedJobs, NeitherTheNodesVerdictNorItsCriteriaCountAndAnothersCordonIsOutwaited) {
  plant_fault("a");
  scheduler->node = Cordon::anothers;
  scheduler->harm = [](auto& output) {
    return replace_all(replace_all(output, R"("result":"FAIL")", R"("result":"PASS")"),
                       "min_capacity_bytes", "ignored");
  };
  EXPECT_EQ(qualify("a", "k").host_state, HostState::quarantined);
  EXPECT_EQ(qualify("a", "k").ticket, 1) << "a second call gives the first one's result";
  EXPECT_EQ(store().read().ticket(1).faults.at(0).times_seen, 1);
  scheduler->node = Cordon::none;
  align_node(keeper(), "a");
  EXPECT_EQ(scheduler->node, Cordon::ours);
  scheduler->node = Cordon::none;  // an operator lifts ours
  align_node(keeper(), "a");
  EXPECT_EQ(scheduler->node, Cordon::none);
  scheduler->node = Cordon::ours;
  set_state("a", HostState::allocated);  // as when its campaign is voided
  align_node(keeper(), "a");
  EXPECT_EQ(scheduler->node, Cordon::none);
  EXPECT_FALSE(is_withdrawn("a"));
}

// With a dispatcher and a keeper in this process, and a node that has failed.
class Withdrawals : public HarmedJobs {
 protected:
  Withdrawals() {
    plant_fault("a");
    failed_run = qualify("a", "k").run.record.header.id;
    heal("a");
    // As when its campaign is voided, which asks for no validation.
    change([](Transaction& transaction) {
      Ticket ticket = transaction.ticket(1);
      ticket.state = TicketState::closed;
      transaction.save_ticket(ticket);
    });
    set_state("a", HostState::unverified);
  }

  void change(const std::function<void(Transaction&)>& work) const {
    Store opened = store();
    Transaction transaction = opened.write();
    work(transaction);
    transaction.commit();
  }

  // Until the audit log has that action. No retry waits.
  bool dispatches_until(const std::string& action) {
    const server::Settings settings{.clusters = {{"c", {.jobs = batch}}}};
    server::Core core(site, health::FaultCatalog());
    const std::jthread dispatcher([&](const std::stop_token& stop) {
      server::dispatch_queue({.core = core,
                              .settings = settings,
                              .write = std::bind_front(&server::Core::write, &core),
                              .stop = stop,
                              .expect_fence = [](Transaction&) {}});
    });
    return comes_true([&] {
      keep(keeper());
      change([](Transaction& transaction) {
        for (ValidationRequest request : QueueBook(transaction).open()) {
          request.not_before_ms = 0;
          QueueBook(transaction).save(request);
        }
      });
      return std::ranges::count(store().read().audit_log("a", 100), action, &AuditEntry::action) >
             0;
    });
  }

  static void keep(const NodeKeeper& keeper) {
    keep_nodes(keeper, [](const std::string& trouble) { ADD_FAILURE() << trouble; }, {});
  }
  [[nodiscard]] int64_t queued() const {
    Store opened = store();
    Transaction transaction = opened.read();
    return QueueBook(transaction).open_count();
  }

  std::string failed_run;
};

TEST_F(Withdrawals, APersonIsToldWhenThreeJobsHaveNotFreedAHost) {
  scheduler->harm = [](auto&) { return ""; };
  ASSERT_TRUE(dispatches_until("node kept-out"));
  keep(keeper());
  EXPECT_EQ(queued(), 0);
  EXPECT_EQ(store().read().runs("a", 10).size(), 4);
  EXPECT_EQ(scheduler->node, Cordon::ours);

  scheduler->harm = [](auto& output) { return output; };
  change([](Transaction& transaction) { queue::enqueue(transaction, {.host = "a"}); });
  ASSERT_TRUE(dispatches_until("node uncordoned")) << "a person's request runs as a job";
  EXPECT_EQ(state_of("a"), "allocated");
}

TEST_F(Withdrawals, ACheckThatFailedUnderAnotherPlanRunsBeforeThePoolsPlan) {
  const std::string other = write("other.yaml", R"(version: 1
name: other
checks: [{check: host-cpu, duration: 0.2 s}]
end: true)");
  change([&](Transaction& transaction) {
    Host host = transaction.host("a");
    host.owed.push_back({.name = "host-cpu", .plan = other, .duration_s = 0.2});
    transaction.save_host(host);
  });
  ASSERT_TRUE(dispatches_until("node uncordoned"));
  const std::vector<requal::Run> runs = store().read().runs("a", 10);
  ASSERT_EQ(runs.size(), 3);
  EXPECT_THAT(runs[1].plan, HasSubstr("other"));
  EXPECT_EQ(runs[0].plan, "nightly");
}

TEST_F(Withdrawals, AServerThatDiedInTheSecondJobOfAnAttemptGoesOnWithThatJob) {
  const std::string other =
      write("other.yaml", "name: other\nchecks: [{check: host-cpu, duration: 0.2 s}]");
  change([&](Transaction& transaction) {
    Host host = transaction.host("a");
    host.owed.push_back({.name = "host-cpu", .plan = other, .duration_s = 0.2});
    transaction.save_host(host);
  });
  const std::stop_source stop;
  int submitted = 0;
  scheduler->harm = [&](auto& output) {
    if (++submitted == 2) {
      stop.request_stop();
    }
    return output;
  };
  queue::Attempt attempt = attempt_at("a", "again");
  attempt.stop = stop.get_token();
  EXPECT_THROW(JobRunner(batch.get()).run(attempt), std::runtime_error);
  attempt.stop = {};
  EXPECT_EQ(must(JobRunner(batch.get()).run(attempt).last).host_state, HostState::allocated);
  EXPECT_EQ(submitted, 2);
}

TEST_F(Withdrawals, OneThatIsCancelledWhileItWaitsIsNotAskedForAgain) {
  keep(keeper());
  change([](Transaction& transaction) {
    queue::cancel(transaction, QueueBook(transaction).open().at(0).id, "ann said so");
  });
  ASSERT_TRUE(dispatches_until("node kept-out"));
  keep(keeper());
  EXPECT_EQ(queued(), 0);
  EXPECT_EQ(store().read().runs("a", 10).size(), 1);
}

TEST_F(Withdrawals, AJobFromBeforeTheQueueIsTakenUpAndNotRepeated) {
  const std::stop_source stop;
  scheduler->harm = [&](auto& output) {
    EXPECT_TRUE(stop.request_stop()) << "it was submitted again";
    return output;
  };
  EXPECT_THROW(qualify("a", "return-" + failed_run + "-0", stop.get_token()), std::runtime_error);
  ASSERT_TRUE(dispatches_until("node uncordoned"));
  EXPECT_EQ(store().read().runs("a", 10).size(), 2);
}

TEST_F(Withdrawals, AServerThatHasLostItsLeaseChangesNoNodeAndAsksForNothing) {
  const auto lost = [](Transaction&) { throw LeaseLost("another server has the work"); };
  EXPECT_THROW(keep({site, *batch, lost}), LeaseLost);
  EXPECT_EQ(queued(), 0);
  queue::Attempt attempt = attempt_at("a", "late");
  attempt.expect_fence = lost;
  EXPECT_THROW(run_job(*batch, attempt), LeaseLost);
  EXPECT_EQ(store().read().runs("a", 10).size(), 1);

  set_state("a", HostState::allocated);
  EXPECT_THROW(keep({site, *batch, lost}), LeaseLost);
  EXPECT_EQ(scheduler->node, Cordon::ours);

  set_state("a", HostState::quarantined);
  scheduler->node = Cordon::none;
  change([](Transaction& transaction) {
    JobRecords(transaction).save({.host = "a", .cluster = "c"});
  });
  EXPECT_THROW(keep({site, *batch, lost}), LeaseLost);
  EXPECT_EQ(scheduler->node, Cordon::none);
  keep(keeper());
  EXPECT_EQ(scheduler->node, Cordon::ours);
}

TEST_F(HarmedJobs, AJobThatIsWithdrawnInTimeIsNeverSubmitted) {
  scheduler->harm = [](auto& output) {
    ADD_FAILURE() << "it was submitted";
    return output;
  };
  queue::Attempt attempt = attempt_at("a", "k");
  attempt.why_withdraw = [](Transaction&) { return "it is paused"; };
  EXPECT_EQ(reason_for(queue::AttemptEnd::withdrawn, attempt), "it is paused");
  EXPECT_THAT(store().read().runs("a", 1), IsEmpty());
  EXPECT_FALSE(store().read().lease("a"));
}

TEST_F(HarmedJobs, OnlyAPermittedDriveIsWritten) {
  machine.add_drive(1, 0);
  machine.add_drive(2, 1);
  write("a.yaml", "version: 1\nname: node\nparts: {drive: {count: 2}}\nend: true");
  script("scribble",
         std::string(kOcpShell) + R"(begin; echo x >"$1"; work; measure bytes_written 2 B; end)");
  write("plan.yaml", R"(version: 1
name: p
checks: [{check: scribble, command: [./scribble, "{device}"], parts: drive}]
end: true)");
  const std::string untouched = slurp(machine / "dev/nvme0n1");
  qualify("a", "first");
  EXPECT_TRUE(slurp(machine / "dev/nvme0n1") == untouched);
  ok({"host", "permit", "a", "--drive-serial", "SN0"});
  EXPECT_THAT(qualify("a", "second").run.judgement.not_checked,
              Contains(HasSubstr("holds data of unknown origin")));
  EXPECT_TRUE(slurp(machine / "dev/nvme0n1") == untouched);
  machine.write("dev/nvme0n1", std::string(kMiB, '\0'));
  const Qualification result = qualify("a", "third");
  EXPECT_EQ(slurp(machine / "dev/nvme0n1"), "x\n") << findings_of(result);
  EXPECT_TRUE(slurp(machine / "dev/nvme1n1") == untouched);
  EXPECT_EQ(store().read().host("a").recent_writes.at(0).serial, "SN0");
}

TEST_F(HarmedJobs, ManyCallsShareOneList) {
  auto counted = std::make_unique<HarmfulScheduler>(machine);
  const std::atomic<int>& lists = counted->lists;
  Cluster shared({.interval = Seconds(3600)}, std::move(counted));
  const Cluster::Moment since = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> calls(200);
    for (std::jthread& call : calls) {
      call = std::jthread([&] { EXPECT_FALSE(shared.status("job", since, {})); });
    }
  }
  EXPECT_EQ(lists, 1);
}

}  // namespace
}  // namespace requal::jobs
