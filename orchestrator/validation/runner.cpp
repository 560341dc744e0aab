#include "orchestrator/validation/runner.hpp"

#include "orchestrator/store/window_records.hpp"
#include "orchestrator/validation/qualify.hpp"

namespace requal::queue {
namespace {

// Until no process drives the run, which takes as long as its lease where a server froze. Returns
// its journal, if it still has a host.
std::optional<Journal> await_abandoned(const Attempt& attempt, const std::string& run_id) {
  for (Store store(attempt.site.state_dir, attempt.site.actor); true;) {
    Transaction transaction = store.read();
    Journal journal = transaction.has_run(run_id) ? transaction.run(run_id).journal : Journal();
    const std::vector<RunHost> hosts = journal.leased_hosts();
    const auto lease = hosts.empty() ? std::nullopt : transaction.lease(hosts.front().name);
    transaction.commit();
    if (!lease || lease->run_id != run_id) {
      return std::nullopt;
    }
    if (is_abandoned(*lease)) {
      return journal;
    }
    if (!sleep_for(Seconds(1), attempt.stop)) {
      throw std::runtime_error("the server is stopping");
    }
  }
}

// The last dispatcher may have died between a run's end and its own record of that.
std::optional<Qualification> result_reached(const Attempt& attempt) {
  const ValidationRequest& request = attempt.request;
  Store store(attempt.site.state_dir, attempt.site.actor);
  Transaction transaction = store.read();
  const std::vector<Run> last = transaction.runs(request.host, 1);
  if (last.empty() || last.front().started_ms < request.since_ms || !last.front().verdict ||
      !transaction.has_run(request.run)) {
    return std::nullopt;
  }
  const Run& run = last.front();
  if (run.started_ms > transaction.run(request.run).started_ms) {
    return std::nullopt;  // it is someone else's, and may be narrower
  }
  const bool was_aborted = !transaction.abort_request(run.id).empty();
  if (run.verdict == Verdict::inconclusive && !was_aborted && !request.choices.seat) {
    return std::nullopt;
  }
  const auto ticket = transaction.newest_ticket(request.host);
  return Qualification{.run = RunFolder(attempt.site.run_dir(run.id)).finish(),
                       .run_dir = attempt.site.run_dir(run.id),
                       .host_state = transaction.host(request.host).state,
                       .reason = "of its last run",
                       .ticket = ticket && ticket->state == TicketState::open
                                     ? std::optional(ticket->id)
                                     : std::nullopt,
                       .was_aborted = was_aborted};
}

// qualify() carries on only with the host's own run, while its guest checks. Any other is ended
// here, since it may have its results already, and would be repeated.
std::optional<Qualification> recover_attempt(const Attempt& attempt) {
  if (attempt.request.run.empty()) {
    return std::nullopt;
  }
  if (const auto left = await_abandoned(attempt, attempt.request.run);
      left && (left->step != Step::checking || left->hosts.front().name != attempt.request.host ||
               attempt.cancelled.stop_requested())) {
    recover(attempt.site, left->leased_hosts().front().name, *attempt.observer);
  }
  return result_reached(attempt);
}

Outcome outcome_of_error(const Attempt& attempt, const std::exception& error) {
  Store store(attempt.site.state_dir, attempt.site.actor);
  const std::optional<Host> host = store.read().find_host(attempt.request.host);
  // A command says so at once, and leaves the run to `requal host recover`.
  if (!attempt.request.owner) {
    Transaction transaction = store.read();
    const auto now = QueueBook(transaction).find(attempt.request.id);
    transaction.commit();
    clear_up(attempt, now ? now->run : "");
  }
  return {.end = attempt.cancelled.stop_requested() ? AttemptEnd::aborted
                 : !host || host->lacks_uri()       ? AttemptEnd::impossible
                                                    : AttemptEnd::not_started,
          .reason = error.what(),
          .is_refused = dynamic_cast<const InputError*>(&error) != nullptr};
}

}  // namespace

Outcome outcome_of(const Site& site, Qualification last) {
  if (!last.was_aborted || last.run.judgement.verdict != Verdict::inconclusive) {
    return {.last = std::move(last)};
  }
  Store store(site.state_dir, site.actor);
  Transaction transaction = store.read();
  const std::string& id = last.run.record.header.id;
  const std::string reason =
      transaction.has_run(id) ? transaction.abort_request(id) : "its run was aborted";
  return {reason.starts_with(WindowBook::kAbortPrefix) ? AttemptEnd::put_off : AttemptEnd::aborted,
          reason, std::move(last)};
}

void clear_up(const Attempt& attempt, const std::string& run_id) {
  if (const auto left = await_abandoned(attempt, run_id); left && !attempt.stop.stop_requested()) {
    recover(attempt.site, left->leased_hosts().front().name, *attempt.observer);
  }
}

Outcome VmRunner::run(const Attempt& attempt) {
  std::stop_source ending;
  const auto end = [&ending] { ending.request_stop(); };
  const std::stop_callback at_cancel(attempt.cancelled, end);
  const std::stop_callback at_stop(attempt.stop, end);
  try {
    if (std::optional<Qualification> reached = recover_attempt(attempt)) {
      return outcome_of(attempt.site, std::move(*reached));
    }
    if (ending.stop_requested()) {
      return {AttemptEnd::aborted, "it was stopped before its run began"};
    }
    return outcome_of(attempt.site,
                      qualify(attempt.site, attempt.job, *attempt.observer, ending.get_token()));
  } catch (const std::exception& error) {
    return outcome_of_error(attempt, error);
  }
}

}  // namespace requal::queue
