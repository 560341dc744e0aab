#include "orchestrator/validation/jobs/job_runner.hpp"

#include <fmt/format.h>

#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/jobs/group_job.hpp"
#include "orchestrator/validation/settlement.hpp"

namespace requal::jobs {
namespace {

using queue::AttemptEnd;

struct JobStanding {
  Host host;
  std::string required_plan;
  bool is_withdrawn = false;
  std::optional<Run> run;  // of the request's key
};

JobStanding standing_for(const queue::Attempt& attempt) {
  Store store(attempt.site.state_dir, attempt.site.actor);
  Transaction transaction = store.read();
  JobRecords records(transaction);
  const Host host = transaction.host(attempt.request.host);
  return {host, transaction.required_plan(host.pool), records.withdrawal(host.name).has_value(),
          records.run_of(attempt.request.key)};
}

// The pool's plan frees a host only once each check that failed has passed, as hard as it was run.
// So if that plan has fallen short once, the next attempt begins with the checks it ran too
// lightly.
QualifyRequest job_to_free(const queue::Attempt& attempt, const JobStanding& standing) {
  for (const OwedCheck& owed : standing.host.owed) {
    if (!owed.needs_peer &&
        (owed.plan != standing.required_plan || attempt.request.attempts == 1)) {
      return {.host = standing.host.name,
              .plan = owed.plan,
              .choices = {.only = owed_together(standing.host, owed),
                          .duration_s =
                              owed.duration_s > 0 ? std::optional(owed.duration_s) : std::nullopt},
              .program = attempt.job.program};
    }
  }
  return attempt.job;
}

// One job after another, for as long as each passes and pays a debt.
queue::Outcome free_host(Cluster& cluster, const queue::Attempt& attempt) {
  queue::Attempt step = attempt;
  for (int number = 2;; ++number) {
    queue::Attempt next = step;
    next.request.key = fmt::format("{}-{}", attempt.request.key, number);
    if (standing_for(next).run) {  // a server that died had got further
      step = next;
      continue;
    }
    const JobStanding before = standing_for(step);
    step.job = job_to_free(attempt, before);
    if (const auto owed = std::ranges::find_if(before.host.owed, &OwedCheck::needs_peer);
        owed != before.host.owed.end() && !before.run) {
      seat_with_a_peer(step, *owed);
    }
    queue::Outcome outcome = run_job(cluster, step);
    if (std::ranges::any_of(before.host.owed, &OwedCheck::needs_peer) &&
        (!outcome.last || outcome.last->run.judgement.verdict == Verdict::inconclusive)) {
      dismiss_peer(step);
    }
    const Host host = standing_for(step).host;
    if (!outcome.last || host.state != HostState::unverified ||
        attempt.cancelled.stop_requested()) {
      return outcome;
    }
    const bool has_passed = outcome.last->run.judgement.verdict == Verdict::pass;
    const bool was_judged_before = before.run && before.run->verdict;  // by a server that died
    if (!has_passed || (!was_judged_before && host.owed.size() >= before.host.owed.size())) {
      // A job that its scheduler took away is tried again. A person's abort cancels the request.
      if (has_passed || outcome.end == AttemptEnd::aborted) {
        outcome.end = AttemptEnd::fell_short;
      }
      return outcome;
    }
    step = next;
  }
}

}  // namespace

queue::Outcome JobRunner::run(const queue::Attempt& attempt) {
  const ValidationRequest& request = attempt.request;
  const JobStanding standing = standing_for(attempt);
  if (cluster_ == nullptr) {
    // Its job cannot be followed, and ends by its own deadline.
    queue::clear_up(attempt, request.run.empty() && standing.run ? standing.run->id : request.run);
    return {.end = AttemptEnd::impossible, .reason = why_no_jobs(request.job_cluster)};
  }
  const bool frees_host = standing.is_withdrawn && request.origin != Origin::campaign &&
                          request.choices == RunChoices();
  return frees_host ? free_host(*cluster_, attempt) : run_job(*cluster_, attempt);
}

std::string why_no_jobs(const std::string& cluster) {
  return fmt::format("the server has no cluster '{}' with `jobs`", cluster);
}

}  // namespace requal::jobs
