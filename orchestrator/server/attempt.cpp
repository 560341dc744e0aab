#include "orchestrator/server/attempt.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/fleet/campaigns/queue_rules.hpp"
#include "orchestrator/server/host_pool.hpp"
#include "orchestrator/validation/jobs/job_runner.hpp"
#include "orchestrator/validation/jobs/withdrawal.hpp"
#include "orchestrator/validation/progress.hpp"
#include "orchestrator/validation/queue/queue.hpp"
#include "orchestrator/validation/settlement.hpp"

namespace requal::server {
namespace {

using queue::AttemptEnd;

std::unique_ptr<queue::Runner> runner_for(const DutyContext& duty,
                                          const ValidationRequest& request) {
  if (request.job_cluster.empty()) {
    return std::make_unique<queue::VmRunner>();
  }
  const auto found = duty.settings.clusters.find(request.job_cluster);
  return std::make_unique<jobs::JobRunner>(
      found != duty.settings.clusters.end() ? found->second.jobs.get() : nullptr);
}

std::unique_ptr<queue::OriginRules> rules_for(const DutyContext& duty,
                                              const ValidationRequest& request) {
  if (request.origin != Origin::campaign) {
    return std::make_unique<jobs::WithdrawalRules>();
  }
  const auto read_engine = [&core = duty.core](const auto& look) {
    core.read_engine([&](const remediation::Engine& engine) { look(engine.state()); });
  };
  campaigns::ServerFacts facts{duty.core.site(), read_engine, duty.settings.validations_at_once};
  for (const std::string& name : job_clusters_of(duty.settings)) {
    facts.job_patience[name] = duty.settings.clusters.at(name).jobs->settings().patience;
  }
  return std::make_unique<campaigns::QueueRules>(std::move(facts));
}

// Only a person's command follows the progress.
std::unique_ptr<Observer> observer_for(const Site& site, const ValidationRequest& request) {
  return request.origin == Origin::person ? stored_progress(site, request.id)
                                          : std::make_unique<Unwatched>();
}

// Opens a run only inside the fence, and notes it in the request for whoever must recover it.
class RequestAdmission final : public RunAdmission {
 public:
  RequestAdmission(const DutyContext& duty, const ValidationRequest& request,
                   queue::OriginRules& rules)
      : duty_(duty), request_(request), rules_(rules) {}

  bool may_serve(Transaction& transaction, const std::string& peer) override {
    return rules_.may_serve(transaction, request_, peer);
  }

  bool admit(Transaction& transaction, const RunHeader& run) override {
    duty_.expect_fence(transaction);
    QueueBook book(transaction);
    std::optional<ValidationRequest> now = book.find(request_.id);
    if (!now || now->state != RequestState::running || !now->cancel_reason.empty()) {
      throw InputError("its validation was cancelled");
    }
    try {
      if (!rules_.admit(transaction, request_, run)) {
        return false;
      }
    } catch (const InputError& error) {
      refused_run_ = fmt::format("of {}, was refused: {}", run.host, error.what());
      throw;
    }
    now->run = run.id;
    book.save(*now);
    return true;
  }

  [[nodiscard]] const std::string& refused_run() const { return refused_run_; }

 private:
  const DutyContext& duty_;
  const ValidationRequest& request_;
  queue::OriginRules& rules_;
  std::string refused_run_;
};

QualifyRequest job_for(Core& core, const ValidationRequest& request) {
  const RunChoices& choices = request.choices;
  QualifyRequest job{.host = request.host,
                     .plan = choices.plan,
                     .choices = {.only = choices.only, .duration_s = choices.duration_s},
                     .program = request.program.empty() ? Strings{"requal"} : request.program,
                     .peers = choices.peers,
                     .takes_no_peer = choices.takes_no_peer,
                     .longest_boot_s = choices.longest_boot_s,
                     .campaign = request.campaign,
                     .ticket_wait_ms = request.ticket_wait_ms,
                     .image = choices.image,
                     .runs_once = choices.runs_once,
                     .seat = choices.seat};
  job.requester = request.origin == Origin::person ? request.requester : "";
  for (const std::string& fault : request.faults) {
    std::ranges::copy_if(
        core.catalog().find(fault).checks, std::back_inserter(job.extra_checks),
        [&](const std::string& check) { return !is_one_of(check, job.extra_checks); });
  }
  Parts parts;
  core.read_store([&](Transaction& store) { parts = store.host(request.host).last_seen; });
  // A guest's word counts only against a part that the host is known to have.
  for (const RepeatFault& fault : request.repeat_faults) {
    for (const Part& part : parts) {
      if (part.serial == fault.serial || part.uuid == fault.serial) {
        job.repeat_faults.push_back(
            finding_on(part, Verdict::fail, "history", fault.fault, fault.text));
      }
    }
  }
  return job;
}

ValidationResult result_of(const queue::Outcome& outcome) {
  if (!outcome.last) {
    return {.reason = outcome.reason,
            .was_aborted = outcome.end == AttemptEnd::aborted,
            .is_refused = outcome.is_refused};
  }
  const Qualification& last = *outcome.last;
  const Judgement& judgement = last.run.judgement;
  return {.verdict = judgement.verdict,
          .run = last.run.record.header.id,
          .host_state = name_of(last.host_state),
          .reason = last.reason,
          .ticket = last.ticket,
          .was_aborted = last.was_aborted,
          .not_checked = judgement.not_checked,
          .finding = judgement.findings.empty() ? "" : judgement.findings.front().summary,
          .other_runs = to_json(last.other_runs)};
}

// An automatic attempt that never gets its run counts as one that is inconclusive does.
void note_missed_run(Transaction& transaction, const ValidationRequest& request,
                     const queue::Outcome& outcome) {
  const bool was_missed = outcome.end == AttemptEnd::not_started ||
                          outcome.end == AttemptEnd::never_placed ||
                          outcome.end == AttemptEnd::impossible;
  if (was_missed && request.origin != Origin::person && request.origin != Origin::campaign) {
    Host host = transaction.host(request.host);
    note_unsettled(host, outcome.reason, outcome.end == AttemptEnd::impossible, unix_now_ms());
    transaction.save_host(host);
  }
}

void end_attempt(const DutyContext& duty, Turn& turn, const ValidationRequest& request,
                 const queue::Outcome& outcome) {
  turn.store.act_as(request.requester);
  const std::vector<ValidationRequest> served =
      queue::sharing_attempt(QueueBook(turn.store).open_for(request.host), request.key);
  if (!served.empty()) {
    note_missed_run(turn.store, served.front(), outcome);
  }
  for (const ValidationRequest& each : served) {
    // What the host is owed outlasts the cancelling of a request that shared its run.
    const bool lost_its_run = outcome.end == AttemptEnd::aborted && each.cancel_reason.empty() &&
                              !served.front().cancel_reason.empty() && each.job_cluster.empty();
    const AttemptEnd end = lost_its_run ? AttemptEnd::not_started : outcome.end;
    ValidationResult result = result_of(outcome);
    result.reason = outcome.last || each.cancel_reason.empty() ? result.reason : each.cancel_reason;
    store_outcome(duty, turn, each, queue::after_attempt(each, end, result, unix_now_ms()),
                  outcome);
  }
}

}  // namespace

void store_outcome(const DutyContext& duty, Turn& turn, const ValidationRequest& before,
                   const ValidationRequest& after, const queue::Outcome& outcome) {
  queue::store_change(turn.store, before, after);
  rules_for(duty, after)->ended(turn.store, after, outcome);
  if (after.is_announced && after.result && after.result->verdict == Verdict::pass &&
      !after.choices.seat) {
    turn.apply(remediation::HostPassed{after.host, after.since_ms});
  }
}

void run_attempt(const DutyContext& duty, const ValidationRequest& request,
                 const std::stop_token& cancelled) {
  Site site = duty.core.site();
  site.actor = request.requester;
  const auto runner = runner_for(duty, request);
  const auto rules = rules_for(duty, request);
  const auto observer = observer_for(site, request);
  RequestAdmission admission(duty, request, *rules);
  queue::Attempt attempt{
      .site = site,
      .request = request,
      .job = job_for(duty.core, request),
      .observer = observer.get(),
      .expect_fence = duty.expect_fence,
      .why_withdraw = [&](Transaction& store) { return rules->why_withdraw(store, request); },
      .cancelled = cancelled,
      .stop = duty.stop};
  attempt.job.admission = &admission;
  queue::Outcome outcome = runner->run(attempt);
  outcome.refused_run = admission.refused_run();
  const bool has_verdict =
      outcome.last && outcome.last->run.judgement.verdict != Verdict::inconclusive;
  if (has_verdict || !duty.stop.stop_requested()) {
    duty.write([&](Turn& turn) { end_attempt(duty, turn, request, outcome); });
  }
}

}  // namespace requal::server
