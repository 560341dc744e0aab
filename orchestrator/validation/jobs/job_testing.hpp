#pragma once
// For tests only: jobs that are run with no server.
#include <future>

#include "orchestrator/remediation/schedulers/schedulers.hpp"
#include "orchestrator/validation/jobs/job_run.hpp"
#include "orchestrator/validation/jobs/node_output.hpp"
#include "orchestrator/validation/jobs/testing.hpp"

namespace requal::jobs {

// All that a job's command prints, on a made-up machine.
inline std::string output_of(Strings command, const FakeMachine& machine) {
  command.erase(std::ranges::find(command, "--sysroot"), command.end());
  command.insert(command.end(), {"--sysroot", machine.path()});
  command.front() = REQUAL_BIN_DIR "/requal-agent";
  const std::stop_source ended;
  std::string output;
  Process({.argv = command}).wait(Deadline(Seconds(120)), ended.get_token(), [&](auto bytes) {
    output += bytes;
    if (has_end(output)) {
      ended.request_stop();
    }
  });
  return output;
}

inline std::string findings_of(const Qualification& result) {
  return encode(result.run.judgement.findings);
}

class Jobs : public BareMetalTest {
 protected:
  Jobs() { machine.add_pci("0000:00:00.0", "8086:0001", "060000"); }

  void configure(const std::string& settings) {
    const ConfigNode root = ConfigNode::parse_foreign(settings, "server.yaml");
    const ConfigNode& entry = root.at("clusters").entries().at(0);
    ClusterScheduler made = read_scheduler(entry, path());
    nodes = made.nodes;
    batch = std::make_shared<Cluster>(read_job_settings(entry), std::move(made.jobs));
  }
  [[nodiscard]] queue::Attempt attempt_at(const std::string& host, const std::string& key,
                                          int64_t patience_ms = 120'000) const {
    return {.site = site,
            .request = {.host = host, .start_by_ms = unix_now_ms() + patience_ms, .key = key},
            .job = {.host = host},
            .expect_fence = [](Transaction&) {},
            .why_withdraw = [](Transaction&) { return ""; },
            .cancelled = cancelling.get_token()};
  }
  Qualification qualify(const std::string& host, const std::string& key,
                        const std::stop_token& stop = {}) const {
    queue::Attempt attempt = attempt_at(host, key);
    attempt.stop = stop;
    return must(run_job(*batch, attempt).last);
  }
  // The reason of an attempt that ends so, with no run.
  [[nodiscard]] std::string reason_for(queue::AttemptEnd end, const queue::Attempt& attempt) const {
    const queue::Outcome outcome = run_job(*batch, attempt);
    EXPECT_TRUE(outcome.end == end && !outcome.last) << outcome.reason;
    return outcome.reason;
  }
  bool aborts_when_cancelled(std::future<Qualification> run) {
    cancelling.request_stop();
    const bool was_aborted = run.get().was_aborted;
    cancelling = {};
    return was_aborted;
  }
  [[nodiscard]] std::future<Qualification> begin(const std::string& host, const std::string& key,
                                                 const std::stop_token& stop = {}) const {
    return std::async(std::launch::async, [=, this] { return qualify(host, key, stop); });
  }

  FakeMachine machine;
  std::shared_ptr<remediation::Scheduler> nodes;
  std::shared_ptr<Cluster> batch;
  std::stop_source cancelling;
};

}  // namespace requal::jobs
