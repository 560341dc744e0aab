#include "orchestrator/validation/jobs/job_run.hpp"

#include <fmt/format.h>

#include "orchestrator/fleet/parts/tracking.hpp"
#include "orchestrator/validation/conclusion.hpp"
#include "orchestrator/validation/jobs/cluster.hpp"
#include "orchestrator/validation/jobs/node_output.hpp"
#include "orchestrator/validation/jobs/preparation.hpp"
#include "orchestrator/validation/jobs/withdrawal.hpp"
#include "results/judge.hpp"
#include "results/ocp_run.hpp"

namespace requal::jobs {
namespace {

// The key's next call takes a lease over at once. This only keeps other commands off meanwhile.
constexpr int64_t kLeaseMs = 600'000;
constexpr int64_t kRenewalMs = 60'000;
// Past a job's last possible end. It covers the pull of an image.
constexpr Seconds kGrace{1500};
constexpr Seconds kLongestPersistence{120};
constexpr int kMostRefusals = 3;
constexpr size_t kLongestKey = 400;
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
};

class JobRun {
 public:
  JobRun(const Site& site, Cluster& cluster, const Terms& terms, Run run, std::stop_token stop)
      : site_(site),
        cluster_(cluster),
        scheduler_(cluster.scheduler()),
        following_(cluster, terms.key),
        stop_(std::move(stop)),
        start_by_ms_(terms.start_by_ms),
        why_withdraw_(terms.why_withdraw),
        run_(std::move(run)),
        order_(decode<Order>(run_.order)),
        host_(run_.journal.hosts.at(0).name),
        name_(name_prefix(terms.key) + run_.id),
        dir_(site.run_dir(run_.id)),
        time_limit_(cluster.settings().time_limit.value_or(time_limit_of(order_.job))) {}

  Qualification follow(const Lease& lease) {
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
    attempt([&] { scheduler_.cancel(name_); });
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
    transaction.expect_lease(lease_);
    change(transaction);
    transaction.commit();
  }

  // Whether it went well. If not, `trouble_` says why.
  bool attempt(const std::function<void()>& work) {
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
    for (const Deadline deadline(kLongestPersistence); !attempt(work);) {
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
      write([&](Transaction& transaction) { transaction.update_lease(lease_); });
    } catch (const std::runtime_error&) {
      // Ignored: the lease has ended, is another's, or will lapse.
    }
  }

  // Keeps the lease, and returns why the run must end; empty if it need not.
  std::string reason_to_abort() {
    if (following_.is_cancelled()) {
      return "its job was cancelled";
    }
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
    return transaction.abort_request(run_.id);
  }

  Ending await_ending() {
    for (const Deadline deadline(seconds_until(start_by_ms_) + time_limit_ + kGrace);
         !deadline.passed(); following_.wait(stop_)) {
      std::optional<Ending> ending;
      attempt([&] {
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
    const std::string why = why_withdraw_(transaction);
    return why.empty() ? std::nullopt : std::optional(Ending{{kAborted, why}, true});
  }

  std::optional<Ending> advance() {
    const bool is_late = unix_now_ms() >= start_by_ms_;
    const Step step = run_.journal.step;
    const auto status = step == kUnsubmitted ? std::nullopt : cluster_.status(name_, since_, stop_);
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

  void submit() {
    const bool is_trial = begin_trial();
    const Host host = open().read().host(host_);
    enter(kMaybeSubmitted);
    ++refusals_;
    const bool is_taken = attempt([&] {
      scheduler_.submit({.name = name_,
                         .node = host_,
                         .command = command_for(cluster_.settings().program, order_.job, host),
                         .start_within = seconds_until(start_by_ms_),
                         .time_limit = time_limit_,
                         .needs_gpus = needs_gpu_image(order_),
                         .is_trial = is_trial});
    });
    since_ = std::chrono::steady_clock::now();
    if (is_taken) {
      enter(kSubmitted);
    }
  }

  // Each step may be done again by the key's next call, until the verdict is stored.
  Qualification conclude(Ending ending) {
    if (!has_started_ && run_.journal.step != kUnsubmitted) {
      attempt([&] { cluster_.status(name_, since_, stop_); });  // which finds a pod, for its log
    }
    std::string output;
    const auto fetch = [&] { output = scheduler_.output(name_, Extent::whole); };
    // Whoever aborts is waiting for the node.
    if (!(ending.problem.symptom == kAborted ? attempt(fetch) : persist(fetch))) {
      ending.problem.message += "; its output cannot be read: " + trouble_;
    } else if (output.size() >= kMostOutputBytes) {
      ending.problem = {kCutOff, "its job printed more than 32 MiB"};
    }
    if (ending.may_be_unplaced && output.empty() && !holds_results(dir_)) {
      end_job();
      give_up(ending.problem.message);
    }
    open().read().expect_lease(lease_);
    take_in_output(dir_, order_.job, output, ending.problem);
    RunFolder folder(dir_);
    if (!folder.has_ended()) {
      Store store = open();
      Transaction transaction = store.read();
      charge_returned_parts(transaction, folder);
    }
    // While the job still has the node.
    if (const Judgement judgement = judge(folder.read()); judgement.verdict == Verdict::fail) {
      withdraw(*std::ranges::find(judgement.findings, Verdict::fail, &Finding::verdict));
    }
    end_job();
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
    return result;
  }

  void withdraw(const Finding& failure) {
    write([&](Transaction& transaction) {
      JobRecords(transaction)
          .save({.host = host_,
                 .cluster = cluster_.settings().cluster,
                 .run_id = run_.id,
                 .reason = fmt::format("run {}: {}: {}", run_.id, failure.part, failure.summary)});
    });
    persist([&] { align_node(site_, cluster_, host_, run_.id); });
  }

  // If the scheduler stays out of reach, the job's own deadline ends it.
  void end_job() {
    if (run_.journal.step != kUnsubmitted) {
      persist([&] { scheduler_.cancel(name_); });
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

  [[noreturn]] void give_up(const std::string& why) {
    const std::string words = fmt::format("the job for {} did not start: {}", host_, why);
    write([&](Transaction& transaction) {
      give_back(transaction);
      JobRecords(transaction).remove_run(run_.id);
      transaction.audit(host_, "run dropped", fmt::format("run {}: {}", run_.id, words), {run_.id});
    });
    std::error_code absent;
    fs::remove_all(dir_, absent);
    tidy();
    throw NeverPlaced(words);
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

  // The cluster's NodeKeeper does what fails here.
  void tidy() {
    following_.close();
    attempt([&] { align_node(site_, cluster_, host_); });
    scheduler_.discard_output(name_);
  }

  const Site& site_;
  Cluster& cluster_;
  JobScheduler& scheduler_;
  Cluster::Following following_;
  const std::stop_token stop_;
  const int64_t start_by_ms_;
  const std::function<std::string(Transaction&)> why_withdraw_;
  Run run_;
  Order order_;
  const std::string host_;
  const std::string name_;
  const fs::path dir_;
  const Seconds time_limit_;
  Lease lease_;
  Cluster::Moment since_ = std::chrono::steady_clock::now();  // no older list can show the job
  bool has_started_ = false;
  int refusals_ = 0;
  std::string trouble_;
};

}  // namespace

Qualification qualify_by_job(const Site& site, Cluster& cluster, const QualifyRequest& request,
                             const Terms& terms, const std::stop_token& stop) {
  if (terms.key.empty() || terms.key.size() > kLongestKey) {
    throw InputError(fmt::format("a job's key has from 1 to {} characters", kLongestKey));
  }
  std::optional<Store> store(std::in_place, site.state_dir, site.actor);
  std::optional<Preparation> prepared;
  if (Transaction transaction = store->read(); !JobRecords(transaction).run_of(terms.key)) {
    transaction.commit();
    prepared = prepare_job(site, cluster.scheduler(), request);
  }
  Run run;
  Lease lease;
  {
    Transaction transaction = store->write();
    if (auto known = JobRecords(transaction).run_of(terms.key)) {
      run = std::move(*known);
    } else if (prepared) {
      run = open_job_run(transaction, site, *prepared);
      JobRecords(transaction).add_key(terms.key, run.id);
    } else {
      throw NeverPlaced(fmt::format("the job for {} did not start", request.host));
    }
    const std::string& host = run.journal.hosts.at(0).name;
    if (lower(host) != lower(request.host)) {
      throw InputError(fmt::format("the key {} is that of a run of {}", terms.key, host));
    }
    if (!run.verdict) {
      lease = new_lease(host, run.id);
      lease.expires_ms = unix_now_ms() + kLeaseMs;
      lease = transaction.grant_lease(lease);
    }
    transaction.commit();
  }
  store.reset();
  JobRun job(site, cluster, terms, run, stop);
  return run.verdict ? job.recall() : job.follow(lease);
}

void cancel_job(Cluster& cluster, const std::string& key) { cluster.cancel(key); }

}  // namespace requal::jobs
