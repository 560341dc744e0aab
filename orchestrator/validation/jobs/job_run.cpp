#include "orchestrator/validation/jobs/job_run.hpp"

#include <fmt/format.h>

#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/conclusion.hpp"
#include "orchestrator/validation/jobs/group_job.hpp"
#include "orchestrator/validation/jobs/node_output.hpp"
#include "orchestrator/validation/jobs/preparation.hpp"
#include "orchestrator/validation/jobs/withdrawal.hpp"
#include "orchestrator/validation/link_evidence.hpp"
#include "orchestrator/validation/parts/tracking.hpp"
#include "results/judge.hpp"
#include "results/ocp_run.hpp"

namespace requal::jobs {
namespace {

using queue::AttemptEnd;

// The key's next call takes a lease over at once. This only keeps other commands off meanwhile.
constexpr int64_t kLeaseMs = 600'000;
constexpr int64_t kRenewalMs = 60'000;
// Past a job's last possible end. It covers the pull of an image.
constexpr Seconds kGrace{1500};
constexpr Seconds kLongestPersistence{120};
constexpr int kMostRefusals = 3;
constexpr int64_t kTimeToPlaceMs = kHourMs;
constexpr const char* kAborted = "aborted";
constexpr const char* kCutOff = "cut-off";

Seconds seconds_until(int64_t unix_ms) {
  return Seconds(static_cast<double>(std::max<int64_t>(unix_ms - unix_now_ms(), 0)) / 1000);
}

bool was_aborted(const JudgedRun& run) {
  return std::ranges::count(run.record.problems, kAborted, &Problem::symptom) > 0;
}

// Why there is no more to wait for.
struct Ending {
  Problem problem;               // counts only if the output is not whole
  bool may_be_unplaced = false;  // which an empty output confirms
  bool is_withdrawn = false;
};

class JobRun {
 public:
  JobRun(Cluster& cluster, const queue::Attempt& attempt, Run run)
      : attempt_(attempt),
        site_(attempt.site),
        cluster_(cluster),
        scheduler_(cluster.scheduler()),
        keeper_{site_, cluster, attempt.expect_fence},
        stop_(attempt.stop),
        start_by_ms_(attempt.request.start_by_ms != 0 ? attempt.request.start_by_ms
                                                      : unix_now_ms() + kTimeToPlaceMs),
        run_(std::move(run)),
        order_(decode<Order>(run_.order)),
        host_(run_.journal.hosts.at(0).name),
        name_(name_of_job(attempt.request.key, run_.id)),
        shared_(scheduler_.places_groups() ? order_.seat : std::nullopt),
        job_(shared_ ? name_of_job(shared_->id, "group") : name_),
        dir_(site_.run_dir(run_.id)),
        time_limit_(cluster.settings().time_limit.value_or(time_limit_of(order_.job))) {}

  queue::Outcome follow(const Lease& lease) {
    lease_ = lease;
    try {
      return conclude(await_ending());
    } catch (const std::exception&) {
      let_go();
      throw;
    }
  }

  // For a run that has its verdict. Whoever gave that may have died, or known of no scheduler.
  Qualification recall() {
    try_to([&] { scheduler_.cancel(name_); });
    tidy();
    Qualification result{.run = {.record = {.header = order_.job.header}}, .run_dir = dir_};
    if (fs::exists(dir_ / kOcpFile)) {  // or it is on another server
      result.run.record = ocp::read_run(dir_ / kOcpFile).record;
      result.run.judgement = judge(result.run.record);
    }
    result.run.judgement.verdict = run_.verdict.value_or(Verdict::inconclusive);
    Store store = open();
    Transaction transaction = store.read();
    result.was_aborted = was_aborted(result.run);
    result.host_state = transaction.host(host_).state;
    result.reason = "of its runs so far";
    if (const auto ticket = transaction.newest_ticket(host_);
        ticket && std::ranges::count(ticket->faults, run_.id, &TicketFault::run_id) > 0) {
      result.ticket = ticket->id;
    }
    return result;
  }

 private:
  // For a moment only, since thousands of calls may wait at once.
  [[nodiscard]] Store open() const { return {site_.state_dir, site_.actor}; }

  void write(const std::function<void(Transaction&)>& change) {
    Store store = open();
    Transaction transaction = store.write();
    attempt_.expect_fence(transaction);
    transaction.expect_lease(lease_);
    change(transaction);
    transaction.commit();
  }

  // Before anything is done to the scheduler or the run's folder.
  void expect_leases() const {
    Store store = open();
    Transaction transaction = store.read();
    attempt_.expect_fence(transaction);
    transaction.expect_lease(lease_);
  }

  // Whether it went well. If not, `trouble_` says why.
  bool try_to(const std::function<void()>& work) {
    try {
      work();
      return true;
    } catch (const LeaseLost&) {
      throw;
    } catch (const std::runtime_error& error) {
      trouble_ = printable(error.what());
      return false;
    }
  }

  void expect_no_stop() const {
    if (stop_.stop_requested()) {
      throw std::runtime_error(fmt::format("run {} is left to its job for now", run_.id));
    }
  }

  bool persist(const std::function<void()>& work) {
    for (const Deadline deadline(kLongestPersistence); !try_to(work);) {
      if (deadline.passed()) {
        return false;
      }
      sleep_for(cluster_.settings().interval, stop_);
      expect_no_stop();
    }
    return true;
  }

  void let_go() {
    try {
      lease_.owner.reset();
      Store store = open();
      Transaction transaction = store.write();
      transaction.update_lease(lease_);
      transaction.commit();
    } catch (const std::runtime_error&) {
      // Ignored: the lease has ended, is another's, or will lapse.
    }
  }

  // Keeps the lease, and returns why the run must end; empty if it need not.
  std::string reason_to_abort() {
    if (lease_.expires_ms - unix_now_ms() < kLeaseMs - kRenewalMs) {
      lease_.expires_ms = unix_now_ms() + kLeaseMs;
      write([&](Transaction& transaction) { transaction.update_lease(lease_); });
    }
    Store store = open();
    Transaction transaction = store.read();
    transaction.expect_lease(lease_);
    for (const Hold& hold : has_started_ ? std::vector<Hold>{} : transaction.holds(host_)) {
      return fmt::format("the host is held by {}: {}", hold.owner, hold.reason);
    }
    const std::string reason = transaction.abort_request(run_.id);
    return reason.empty() && attempt_.cancelled.stop_requested() ? "its job was cancelled" : reason;
  }

  void sleep_between_looks() const {
    const std::stop_source wake;
    const std::stop_callback at_stop(stop_, [&] { wake.request_stop(); });
    const std::stop_callback at_cancel(attempt_.cancelled, [&] { wake.request_stop(); });
    sleep_for(cluster_.settings().interval, wake.get_token());
  }

  Ending await_ending() {
    for (const Deadline deadline(seconds_until(start_by_ms_) + time_limit_ + kGrace);
         !deadline.passed(); sleep_between_looks()) {
      std::optional<Ending> ending;
      try_to([&] {
        if (const std::string reason = reason_to_abort(); !reason.empty()) {
          ending = Ending{Problem{kAborted, reason}};
        } else if (!stop_.stop_requested()) {
          ending = advance();
        }
      });
      if (ending) {
        return *ending;
      }
      expect_no_stop();
    }
    return {{kCutOff, "its job was not seen to end" + (trouble_.empty() ? "" : ": " + trouble_)},
            !has_started_};
  }

  // Only for a job that is known not to have started: one that was taken up may be running.
  std::optional<Ending> ending_by_withdrawal() {
    Store store = open();
    Transaction transaction = store.read();
    const std::string why = attempt_.why_withdraw(transaction);
    return why.empty() ? std::nullopt : std::optional(Ending{{kAborted, why}, true, true});
  }

  std::optional<Ending> advance() {
    const bool is_late = unix_now_ms() >= start_by_ms_;
    const Step step = run_.journal.step;
    const auto status = step == kUnsubmitted ? std::nullopt : cluster_.status(job_, since_, stop_);
    // A job that the scheduler has forgotten has left its output.
    if (!status && step != kSubmitted && scheduler_.output(name_, Extent::last_line).empty()) {
      if (is_late || refusals_ == kMostRefusals) {
        return Ending{{kCutOff, trouble_.empty() ? "its time was up" : trouble_}, true};
      }
      std::optional<Ending> ending = ending_by_withdrawal();
      if (!ending) {
        submit();
      }
      return ending;
    }
    enter(kSubmitted);
    if (!status || status->phase == JobPhase::cancelled) {
      return Ending{{kAborted, status ? "its job was taken away: " + status->words
                                      : std::string("its job is gone")},
                    is_late && !has_started_};
    }
    if (status->phase == JobPhase::waiting) {
      return is_late ? std::optional(Ending{{kCutOff, status->words}, true})
                     : ending_by_withdrawal();
    }
    has_started_ = true;
    if (status->phase == JobPhase::ended) {
      return Ending{{kCutOff, "its job ended before its plan did: " + status->words}};
    }
    if (has_end(scheduler_.output(name_, Extent::last_line))) {
      return Ending{{kCutOff, "its job's output came back in part"}};
    }
    return std::nullopt;
  }

  void enter(Step step) {
    if (run_.journal.step != step) {
      Run next = run_;
      next.journal.step = step;
      write([&](Transaction& transaction) { transaction.save_run(next); });
      run_ = std::move(next);
    }
  }

  // Whether the job must pass a cordon of ours, which is then owed again.
  bool begin_trial() {
    std::optional<Withdrawal> withdrawal;
    {
      Store store = open();
      Transaction transaction = store.read();
      withdrawal = JobRecords(transaction).withdrawal(host_);
    }
    if (!withdrawal || (withdrawal->is_cordoned && scheduler_.cordon_of(host_) != Cordon::ours)) {
      return false;
    }
    withdrawal->is_cordoned = false;
    write([&](Transaction& transaction) { JobRecords(transaction).save(*withdrawal); });
    return true;
  }

  [[nodiscard]] bool add_tasks(Submission& job, const GroupSeat& seat) const {
    Store store = open();
    Transaction transaction = store.read();
    return add_group_tasks(transaction, cluster_.settings(), seat, job);
  }

  void submit() {
    const bool submits = !shared_ || shared_->index == 0;
    Submission job{.name = job_,
                   .node = host_,
                   .start_within = seconds_until(start_by_ms_),
                   .time_limit = time_limit_,
                   .needs_gpus = needs_gpu_image(order_)};
    if (shared_ && (!submits || !add_tasks(job, *shared_))) {
      enter(kMaybeSubmitted);
      return;
    }
    job.is_trial = begin_trial();
    const Host host = open().read().host(host_);
    enter(kMaybeSubmitted);
    expect_leases();
    ++refusals_;
    const bool is_taken = try_to([&] {
      job.command = command_for(cluster_.settings().program, order_.job, host);
      scheduler_.submit(job);
    });
    since_ = std::chrono::steady_clock::now();
    if (is_taken) {
      enter(kSubmitted);
    }
  }

  // Each step may be done again by the key's next call, until the verdict is stored.
  queue::Outcome conclude(Ending ending) {
    if (!has_started_ && run_.journal.step != kUnsubmitted) {
      try_to([&] { cluster_.status(job_, since_, stop_); });  // which finds a pod, for its log
    }
    std::string output;
    const auto fetch = [&] { output = scheduler_.output(name_, Extent::whole); };
    // Whoever aborts is waiting for the node.
    if (!(ending.problem.symptom == kAborted ? try_to(fetch) : persist(fetch))) {
      ending.problem.message += "; its output cannot be read: " + trouble_;
    } else if (output.size() >= kMostOutputBytes) {
      ending.problem = {kCutOff, "its job printed more than 32 MiB"};
    }
    if (ending.may_be_unplaced && output.empty() && !holds_results(dir_)) {
      end_job();
      return drop_run(ending);
    }
    expect_leases();
    take_in_output(dir_, order_.job, output, ending.problem);
    RunFolder folder(dir_);
    if (!folder.has_ended()) {
      Store store = open();
      Transaction transaction = store.read();
      charge_returned_parts(transaction, folder);
      add_link_evidence(transaction, folder);
    }
    // While the job still has the node.
    if (const Judgement judgement = judge(folder.read()); judgement.verdict == Verdict::fail) {
      withdraw(*std::ranges::find(judgement.findings, Verdict::fail, &Finding::verdict));
    }
    if (!shared_ || !has_end(output) || !is_still_needed(*shared_)) {
      end_job();
    }
    Qualification result{.run = folder.finish(), .run_dir = dir_};
    result.was_aborted = was_aborted(result.run);
    write([&](Transaction& transaction) {
      // Where the scheduler ended the job, this is the only word on why that a digest gets.
      if (result.was_aborted && transaction.abort_request(run_.id).empty()) {
        transaction.request_abort(run_.id, ending.problem.message);
      }
      apply_verdict(transaction, result);
    });
    tidy();
    if (ending.is_withdrawn && result.was_aborted) {  // its job started just then
      return {AttemptEnd::withdrawn, ending.problem.message, result};
    }
    return queue::outcome_of(site_, std::move(result));
  }

  void withdraw(const Finding& failure) {
    write([&](Transaction& transaction) {
      JobRecords(transaction)
          .save({.host = host_,
                 .cluster = cluster_.settings().cluster,
                 .run_id = run_.id,
                 .reason = fmt::format("run {}: {}: {}", run_.id, failure.part, failure.summary)});
    });
    persist([&] { align_node(keeper_, host_, run_.id); });
  }

  [[nodiscard]] bool is_still_needed(const GroupSeat& seat) const {
    Store store = open();
    Transaction transaction = store.read();
    return has_member_at_work(transaction, scheduler_, seat);
  }

  // If the scheduler stays out of reach, the job's own deadline ends it.
  void end_job() {
    if (run_.journal.step != kUnsubmitted) {
      persist([&] {
        expect_leases();
        scheduler_.cancel(job_);
      });
    }
  }

  HostState give_back(Transaction& transaction) {
    transaction.end_lease(lease_);
    Host host = transaction.host(host_);
    if (host.state == HostState::validating) {
      host.state = run_.journal.hosts.front().prior_state;
      transaction.save_host(host);
    }
    return host.state;
  }

  queue::Outcome drop_run(const Ending& ending) {
    const std::string& why = ending.problem.message;
    const std::string words = fmt::format("the job for {} did not start: {}", host_, why);
    write([&](Transaction& transaction) {
      give_back(transaction);
      JobRecords(transaction).remove_run(run_.id);
      transaction.audit(host_, "run dropped", fmt::format("run {}: {}", run_.id, words), {run_.id});
    });
    std::error_code absent;
    fs::remove_all(dir_, absent);
    tidy();
    if (ending.is_withdrawn) {
      return {AttemptEnd::withdrawn, why};
    }
    queue::Outcome outcome{AttemptEnd::never_placed, words};
    try_to(
        [&] { outcome.busy_hosts = shared_ ? scheduler_.busy_among(shared_->hosts) : Strings(); });
    return outcome;
  }

  void apply_verdict(Transaction& transaction, Qualification& result) {
    const HostState before = give_back(transaction);
    order_.job.header = result.run.record.header;  // with the parts, on which debts are paid
    run_.order = encode(order_);
    run_.journal.step = Step::finished;
    run_.journal.hosts.front().given_back = true;
    const Conclusion conclusion = conclude_run(transaction, run_, order_, result.run);
    transaction.save_run(run_);
    result.host_state = conclusion.host_state;
    result.reason = conclusion.reason;
    result.ticket = conclusion.ticket;
    // Or it could be given to a tenant, or taken for a test VM, under its cluster's feet.
    if (result.host_state == HostState::available && before != HostState::available) {
      Host host = transaction.host(host_);
      result.host_state = host.state = HostState::allocated;
      transaction.save_host(host);
      transaction.audit(host_, "host allocated",
                        "it is a node of the cluster " + cluster_.settings().cluster);
    } else if (result.host_state == HostState::allocated) {
      result.reason = "it was so before";
    }
  }

  // keep_nodes() does what fails here.
  void tidy() {
    try_to([&] { align_node(keeper_, host_); });
    scheduler_.discard_output(name_);
  }

  const queue::Attempt& attempt_;
  const Site& site_;
  Cluster& cluster_;
  JobScheduler& scheduler_;
  const NodeKeeper keeper_;
  const std::stop_token stop_;
  const int64_t start_by_ms_;
  Run run_;
  Order order_;
  const std::string host_;
  const std::string name_;
  const std::optional<GroupSeat> shared_;  // if its group has one job
  const std::string job_;
  const fs::path dir_;
  const Seconds time_limit_;
  Lease lease_;
  Cluster::Moment since_ = std::chrono::steady_clock::now();  // no older list can show the job
  bool has_started_ = false;
  int refusals_ = 0;
  std::string trouble_;
};

// The key's run, which is opened if there is none, and a lease unless it has its verdict.
std::pair<Run, Lease> take_run(const Cluster& cluster, const queue::Attempt& attempt) {
  const std::string& key = attempt.request.key;
  Store store(attempt.site.state_dir, attempt.site.actor);
  std::optional<Preparation> prepared;
  if (Transaction transaction = store.read(); !JobRecords(transaction).run_of(key)) {
    transaction.commit();
    prepared = prepare_job(attempt.site, cluster.scheduler(), attempt.job);
  }
  Transaction transaction = store.write();
  attempt.expect_fence(transaction);
  std::optional<Run> run = JobRecords(transaction).run_of(key);
  if (!run) {
    if (!prepared) {
      throw InputError("its run was dropped");
    }
    run = open_job_run(transaction, attempt.site, *prepared);
    JobRecords(transaction).add_key(key, run->id);
  }
  Lease lease;
  if (!run->verdict) {
    lease = new_lease(run->journal.hosts.at(0).name, run->id);
    lease.expires_ms = unix_now_ms() + kLeaseMs;
    lease = transaction.grant_lease(lease);
  }
  if (auto request = QueueBook(transaction).find(attempt.request.id)) {
    request->run = run->id;
    QueueBook(transaction).save(*request);
  }
  transaction.commit();
  return {std::move(*run), lease};
}

}  // namespace

queue::Outcome run_job(Cluster& cluster, const queue::Attempt& attempt) {
  std::pair<Run, Lease> taken;
  try {
    taken = take_run(cluster, attempt);
  } catch (const InputError& error) {
    return {.end = AttemptEnd::not_started, .reason = error.what(), .is_refused = true};
  }
  const auto& [run, lease] = taken;
  JobRun job(cluster, attempt, run);
  return run.verdict ? queue::outcome_of(attempt.site, job.recall()) : job.follow(lease);
}

}  // namespace requal::jobs
