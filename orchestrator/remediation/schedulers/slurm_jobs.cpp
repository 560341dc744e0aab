#include <cmath>
#include <fstream>

#include <fmt/format.h>

#include "orchestrator/remediation/schedulers/kinds.hpp"
#include "orchestrator/remediation/schedulers/slurm_output.hpp"
#include "platform/identity.hpp"
#include "platform/locations.hpp"
#include "platform/process.hpp"
#include "platform/tcp.hpp"

namespace requal::jobs {
namespace {

constexpr Seconds kLongestSlurmCall{50};
constexpr size_t kTailBytes = 4 * kKiB;

JobPhase phase_of(const std::string& state) {
  if (state == "PENDING") {
    return JobPhase::waiting;
  }
  // COMPLETING hides how it ended, which a later look shows.
  if (is_one_of(state, {"RUNNING", "CONFIGURING", "COMPLETING", "SIGNALING", "STAGE_OUT"})) {
    return JobPhase::running;
  }
  // A job that was suspended would measure the pause.
  return is_one_of(state, {"CANCELLED", "PREEMPTED", "SUSPENDED", "STOPPED", "DEADLINE"})
             ? JobPhase::cancelled
             : JobPhase::ended;
}

std::string reservation_of(const std::string& node) { return kJobPrefix + slurm::one_name(node); }

class SlurmJobs final : public SchedulerOfNodes {
 public:
  SlurmJobs(Nodes nodes, const fs::path& conf, fs::path results, Strings options)
      : SchedulerOfNodes(std::move(nodes)),
        results_(std::move(results)),
        options_(std::move(options)) {
    // sbatch hands its environment to the job, and ours may hold secrets.
    for (const char* name : {"PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER"}) {
      if (const std::string value = environment(name); !value.empty()) {
        clean_start_.push_back(fmt::format("{}={}", name, value));
      }
    }
    if (!conf.empty()) {
      clean_start_.push_back("SLURM_CONF=" + conf.string());
    }
  }

  [[nodiscard]] std::string image() const override { return ""; }

  [[nodiscard]] bool places_groups() const override { return true; }

  Strings busy_among(const Strings& nodes) override {
    Strings names;
    std::ranges::transform(nodes, std::back_inserter(names), slurm::one_name);
    return split(run({"sinfo", "--all", "--noheader", "--Node", "--format=%N",
                      "--states=allocated,mixed,drain,down", "--nodes=" + join(names, ",")}),
                 " \n");
  }

  std::string address_of(const std::string& node) override {
    const std::string key = "NodeAddr=";
    for (const std::string& word :
         split(run({"scontrol", "show", "node", slurm::one_name(node)}), " \n")) {
      if (word.starts_with(key)) {
        return numeric_address(word.substr(key.size()));
      }
    }
    throw std::runtime_error("Slurm has no address for " + node);
  }

  void submit(const Submission& job) override {
    Strings nodes;
    for (const NodeTask& task :
         job.tasks.empty() ? std::vector{NodeTask{.node = job.node}} : job.tasks) {
      nodes.push_back(slurm::one_name(task.node));
    }
    const auto minutes = static_cast<int64_t>(std::ceil(job.time_limit.count() / 60));
    Strings argv{"sbatch"};
    argv.insert(argv.end(), options_.begin(), options_.end());
    argv.insert(argv.end(),
                {"--job-name=" + job.name, "--nodelist=" + join(nodes, ","),
                 fmt::format("--nodes={}", nodes.size()), "--exclusive", "--mem=0", "--no-requeue",
                 "--chdir=/",
                 "--propagate=NONE",  // RDMA needs the node's limit on locked memory, not ours
                 "--output=" + (job.tasks.empty() ? file_of(job.name).string() : "/dev/null"),
                 fmt::format("--time={}", minutes),
                 // So Slurm itself drops a job that is late, while no server is there to cancel it.
                 fmt::format("--deadline=now+{}minutes",
                             minutes + static_cast<int64_t>(job.start_within.count() / 60) + 2)});
    if (job.is_trial) {
      begin_trial(job.node);
      argv.push_back("--reservation=" + reservation_of(job.node));
    }
    run(argv, {}, "#!/bin/sh\n" + script_for(job));
  }

  std::map<std::string, JobStatus> list(const std::stop_token& stop) override {
    std::map<std::string, JobStatus> jobs;
    for (const std::string& line :
         split(run({"squeue", "--all", "--me", "--noheader", "--states=all", "--format=%j|%T|%r"},
                   stop),
               "\n")) {
      const Strings cells = split(line, "|");
      if (cells.size() == 3 && cells[0].starts_with(kJobPrefix)) {
        jobs[cells[0]] = {phase_of(cells[1]),
                          printable(cells[2] == "None" ? cells[1] : cells[1] + ", " + cells[2])};
      }
    }
    return jobs;
  }

  std::string output(const std::string& name, Extent extent) override {
    const fs::path file = file_of(name);
    if (!fs::is_regular_file(fs::symlink_status(file))) {
      return "";
    }
    if (extent == Extent::whole) {
      return read_file(file, kMostOutputBytes);
    }
    std::ifstream stream(file, std::ios::ate | std::ios::binary);
    std::string tail(kTailBytes, '\0');
    stream.seekg(std::max<std::streamoff>(0, std::streamoff(stream.tellg()) - std::ssize(tail)));
    tail.resize(stream.read(tail.data(), std::ssize(tail)).gcount());
    return tail;
  }

  void cancel(const std::string& name) override {
    run({"scancel", "--quiet", "--user=" + this_user_name(), "--name=" + name});
  }

  void discard_output(const std::string& name) noexcept override {
    std::error_code absent;
    fs::remove(file_of(name), absent);
  }

  void end_trial(const std::string& node) override {
    if (is_reserved(node)) {
      run({"scontrol", "delete", "ReservationName=" + reservation_of(node)});
    }
  }

 private:
  [[nodiscard]] fs::path file_of(const std::string& name) const {
    return results_ / (name + ".out");
  }

  // Each node writes its own file, so that its results are in sight as they come.
  [[nodiscard]] std::string script_for(const Submission& job) const {
    std::string script;
    for (const NodeTask& task : job.tasks) {
      const std::string file = file_of(task.name);
      Strings step{"srun",
                   "--nodes=1",
                   "--ntasks=1",
                   "--nodelist=" + task.node,
                   "--whole",
                   "--mem=0",
                   "--cpu-bind=none",
                   "--mpi=none",
                   "--propagate=NONE",
                   "--input=none",
                   "sh",
                   "-c",
                   R"(exec "$@" >>"$0" 2>&1)",
                   file};
      step.insert(step.end(), task.command.begin(), task.command.end());
      script += fmt::format("{} 2>>{} &\n", shell_words(step), shell_words({file}));
    }
    return job.tasks.empty() ? "exec " + shell_words(job.command) + "\n" : script + "wait\n";
  }

  // No job starts on a drained node, so a reservation takes the drain's place. It comes first, and
  // outlasts any crash of ours. With FLEX, its job may have a peer from outside it.
  void begin_trial(const std::string& node) {
    if (!is_reserved(node)) {
      run({"scontrol", "create", "reservation", "ReservationName=" + reservation_of(node),
           "Nodes=" + node, "Users=" + this_user_name(), "StartTime=now", "Duration=infinite",
           "Flags=MAINT,IGNORE_JOBS,FLEX"});
    }
    uncordon(node);
  }

  [[nodiscard]] bool is_reserved(const std::string& node) const {
    return contains(run({"scontrol", "show", "reservation"}),
                    "ReservationName=" + reservation_of(node) + " ");
  }

  std::string run(const Strings& argv, const std::stop_token& stop = {},
                  const std::string& input = "") const {
    Command command{.argv = clean_start_, .input = input, .max_output_bytes = 128 * kMiB};
    command.argv.insert(command.argv.end(), argv.begin(), argv.end());
    ProcessResult result = run_process(command, kLongestSlurmCall, stop);
    if (!result.succeeded()) {
      result.err += result.out;  // scontrol complains on either stream
      throw std::runtime_error(argv[0] + " " + result.describe());
    }
    return std::move(result.out);
  }

  const fs::path results_;
  const Strings options_;
  Strings clean_start_{"env", "-i", "LC_ALL=C"};
};

fs::path results_folder(const ConfigNode& node, const fs::path& folder) {
  const fs::path results = fs::absolute(folder / node.text()).lexically_normal();
  std::error_code unreadable;
  const fs::file_status status = fs::status(results, unreadable);
  if (!fs::is_directory(status)) {
    node.fail(results.string() + " is no folder");
  }
  if ((status.permissions() & fs::perms::others_write) != fs::perms::none) {
    node.fail("anyone may write to " + results.string() + ", and so could forge a pass");
  }
  if (results.string().find_first_of("%\\") != std::string::npos) {
    node.fail("Slurm would take the % or \\ in " + results.string() + " for a pattern");
  }
  return results;
}

}  // namespace

std::unique_ptr<JobScheduler> make_slurm_jobs(SchedulerOfNodes::Nodes nodes,
                                              const ConfigNode& settings, const ConfigNode& jobs,
                                              const fs::path& folder) {
  jobs.allow_only({"program", "interval", "time_limit", "patience", "new_nodes", "results",
                   "partition", "account", "qos", "nice", "options"});
  Strings options;
  for (const ConfigNode& option : jobs.items_at("options")) {
    if (!option.text().starts_with("--")) {
      option.fail("each of 'options' is one long option of sbatch, such as --gres=gpu:8");
    }
    options.push_back(option.text());
  }
  for (const char* key : {"partition", "account", "qos"}) {
    if (const ConfigNode* value = jobs.find(key)) {
      options.push_back(fmt::format("--{}={}", key, value->text()));
    }
  }
  if (const ConfigNode* nice = jobs.find("nice")) {
    constexpr int kMost = 2'147'483'645;
    options.push_back(fmt::format("--nice={}", nice->integer(-kMost, kMost)));
  }
  const std::string conf = settings.text_at("conf");
  return std::make_unique<SlurmJobs>(
      std::move(nodes), conf.empty() ? fs::path() : fs::absolute(folder / conf),
      results_folder(jobs.at("results"), folder), std::move(options));
}

}  // namespace requal::jobs
