// A person's validation of one host: to ask for it, try it dry, follow it and end it.
#include "orchestrator/server/api/fleet_routes.hpp"
#include "orchestrator/server/api/validation_bodies.hpp"
#include "orchestrator/store/event.hpp"
#include "orchestrator/store/job_records.hpp"
#include "orchestrator/validation/documents.hpp"
#include "orchestrator/validation/progress.hpp"
#include "orchestrator/validation/queue/queue.hpp"
#include "orchestrator/validation/rehearsal.hpp"

namespace requal::api {
namespace {

struct AbortBody {
  std::string run;         // empty for whichever has the host
  int64_t validation = 0;  // 0 for whichever
};
BOOST_DESCRIBE_STRUCT(AbortBody, (), (run, validation))

struct RecoverBody {
  std::string run;  // empty for whichever has the host
};
BOOST_DESCRIBE_STRUCT(RecoverBody, (), (run))

// All that a caller may choose is checked here, before any of it can reach a file or a host.
QualifyRequest checked_request(const Call& call, Transaction& store) {
  const auto body = call.read_body<QualifyBody>();
  QualifyRequest request{.host = host_for(call, store).name,
                         .choices = {.only = body.only, .duration_s = body.duration_s},
                         .program = call.is_owner ? body.program : Strings(),
                         .takes_no_peer = body.no_peer,
                         .longest_boot_s = body.longest_boot_s};
  request.requester = call.token.name;
  if (body.duration_s && (*body.duration_s <= 0 || *body.duration_s > duration_setting(0).most)) {
    throw Refusal(Refusal::Kind::invalid, "'duration_s' must be above 0 s and at most 30 d");
  }
  if (body.longest_boot_s && *body.longest_boot_s < 60) {
    throw Refusal(Refusal::Kind::invalid, "'longest_boot_s' must be at least 60 s");
  }
  // A ticket's command names the pool's own plan, which may be a file.
  if (!is_one_of(body.plan, {"", store.required_plan(store.host(request.host).pool)})) {
    const Catalog catalog = read_catalog(call.core.site().programs_dir);
    request.plan = plan_named(store, body.plan, catalog, call.is_owner).reference;
  }
  for (const std::string& peer : body.peers) {
    request.peers.push_back(store.host(peer).name);
  }
  return request;
}

QualifyRequest checked_request(Call& call) {
  QualifyRequest request;
  call.core.read_store([&](Transaction& store) { request = checked_request(call, store); });
  return request;
}

// A run whose process died is taken over, and a host that serves as a peer is waited for.
void expect_host_can_start(Transaction& store, const ValidationRequest& wanted) {
  const auto is_the_same = [&](const ValidationRequest& open) {
    return open.origin == Origin::person && open.requester == wanted.requester &&
           open.choices == wanted.choices && open.cancel_reason.empty() && !open.owner &&
           !wanted.owner;
  };
  if (std::ranges::any_of(QueueBook(store).open_for(wanted.host), is_the_same)) {
    return;  // its command was given again, and follows it
  }
  const Host host = store.host(wanted.host);
  const auto lease = store.lease(host.name);
  try {
    if (!lease || (!is_abandoned(*lease) &&
                   store.run(lease->run_id).journal.hosts.front().name == host.name)) {
      expect_free(store, host, wanted.requester);
    }
    if (wanted.owner || !JobRecords(store).withdrawal(host.name)) {  // or it is run as a job
      expect_uri(host);
    }
  } catch (const InputError& error) {
    throw Refusal(Refusal::Kind::conflict, error.what());
  }
}

HttpResponse queue_validation(Call& call) {
  Transaction& store = call.turn->store;
  const QualifyRequest job = checked_request(call, store);
  const Preparation prepared = prepare(call.site(), job, {});
  const ValidationRequest request{
      .host = job.host,
      .requester = job.requester,
      .choices = {.plan = job.plan,
                  .only = job.choices.only,
                  .duration_s = job.choices.duration_s,
                  .peers = job.peers,
                  .takes_no_peer = job.takes_no_peer,
                  .longest_boot_s = job.longest_boot_s},
      .program = job.program,
      .owner = call.has_server ? std::nullopt : std::optional(this_process())};
  expect_host_can_start(store, request);
  return json_response(to_json(QueuedValidation{.id = queue::enqueue(store, request),
                                                .host = job.host,
                                                .has_soak = std::ranges::any_of(
                                                    prepared.order.job.checks, &CheckJob::in_soak),
                                                .caller_runs_it = request.owner.has_value()}),
                       202);
}

HttpResponse rehearse_validation(Call& call) {
  return json_response(to_json(dry_run_of(call.site(), checked_request(call))));
}

HttpResponse examine_host(Call& call) {
  return json_response(to_json(examine(call.site(), checked_request(call))));
}

// Its event outlasts an ended request, and is all that is left of one from before the queue.
std::optional<ValidationResult> announced_result(Transaction& store, const std::string& host,
                                                 int64_t id) {
  std::vector<Event> events;
  for (Filter filter{.host = host, .limit = 1000}; !(events = store.events(filter)).empty();
       filter.past_id = events.back().id) {
    for (const Event& event : events) {
      if (event.type.starts_with("validation.") && find_member(event.data, "verdict") != nullptr &&
          event.data.at("validation") == id) {
        return from_json<ValidationResult>(event.data);
      }
    }
  }
  return std::nullopt;
}

ValidationRequest validation_of(Transaction& store, const std::string& host, int64_t id) {
  if (std::optional<ValidationRequest> request = QueueBook(store).find(id);
      request && request->host == host) {
    return std::move(*request);
  }
  if (auto result = announced_result(store, host, id)) {
    return {.host = host, .id = id, .state = RequestState::ended, .result = std::move(result)};
  }
  throw Refusal(Refusal::Kind::not_found, fmt::format("{} has no validation {}", host, id));
}

HttpResponse show_validation_status(Call& call) {
  ValidationStatus status;
  call.core.read_store([&](Transaction& store) {
    const ValidationRequest it =
        validation_of(store, host_for(call, store).name, call.number("id"));
    status = {it.id,
              it.host,
              it.state,
              it.waits_for,
              it.run,
              ProgressRecords(store).of(it.id),
              it.state == RequestState::ended ? it.result : std::nullopt};
  });
  ProgressState& progress = status.progress;
  const auto seen =
      std::clamp<int64_t>(call.number("after") - progress.skipped, 0, std::ssize(progress.lines));
  progress.lines.erase(progress.lines.begin(), progress.lines.begin() + seen);
  progress.skipped += seen;
  const int64_t then_ms = std::exchange(progress.at_ms, unix_now_ms());
  progress.left_s =
      std::max(0.0, progress.left_s - (static_cast<double>(progress.at_ms - then_ms) / kSecondMs));
  return json_response(to_json(status));
}

HttpResponse abort_validation(Call& call) {
  Transaction& store = call.turn->store;
  const auto body = call.read_body<AbortBody>();
  const std::string reason = "the run was aborted by " + call.token.name;
  AbortOrder order{host_for(call, store).name};
  const auto lease = store.lease(order.host);
  if (body.validation != 0) {
    const ValidationRequest request = validation_of(store, order.host, body.validation);
    if (request.state == RequestState::ended) {
      return json_response(to_json(order), 202);  // Ctrl-C can come just too late
    }
    order.run = request.run;
    order.validations = {request.id};
  } else if (lease) {
    if (!is_one_of(body.run, {"", lease->run_id})) {
      throw Refusal(Refusal::Kind::conflict,
                    "that run has ended, and another has " + order.host + " now");
    }
    order.run = lease->run_id;
    store.request_abort(order.run, reason);
    // Or the queue would submit another job, as it does when the scheduler takes one away.
    for (const ValidationRequest& open : QueueBook(store).open_for(order.host)) {
      if (open.run == order.run && !open.job_cluster.empty() && open.origin != Origin::campaign) {
        order.validations.push_back(open.id);
      }
    }
  } else {
    // One may be building its image or waiting for a peer. What the host is owed stays queued.
    for (const ValidationRequest& open : QueueBook(store).open_for(order.host)) {
      if (open.origin == Origin::person && body.run.empty()) {
        order.validations.push_back(open.id);
      }
    }
    if (order.validations.empty()) {
      throw Refusal(Refusal::Kind::conflict, order.host + " has no run");
    }
  }
  for (const int64_t id : order.validations) {
    queue::cancel(store, id, reason);
  }
  store.audit(order.host, "abort requested",
              order.run.empty() ? fmt::format("validation {}", order.validations.front())
                                : "run " + order.run,
              {.run = order.run});
  return json_response(to_json(order), 202);
}

HttpResponse recover_run(Call& call) {
  RecoveryOutcome outcome{.run = call.read_body<RecoverBody>().run};
  const auto look = [&](Transaction& store) {
    const Host host = host_for(call, store);
    const auto lease = store.lease(host.name);
    outcome.host = host.name;
    outcome.host_state = host.state;
    outcome.run = outcome.run.empty() && lease ? lease->run_id : outcome.run;
    outcome.verdict = store.has_run(outcome.run) ? store.run(outcome.run).verdict : std::nullopt;
    const bool has_host = lease && lease->run_id == outcome.run;
    outcome.is_held = has_host && is_abandoned(*lease);
    outcome.is_running = has_host && !outcome.is_held;
  };
  call.core.read_store(look);
  if (outcome.is_held) {
    ProgressTracker tracker([&](const ProgressState& state) {
      outcome.lines.resize(state.lines.size());
      std::ranges::transform(state.lines, outcome.lines.begin(), &ProgressLine::text);
    });
    recover(call.site(), outcome.host, tracker);
    call.core.write(
        [&](server::Turn& turn) { queue::drop_if_commands_died(turn.store, outcome.host); });
    call.core.read_store(look);
  }
  return json_response(to_json(outcome));
}

}  // namespace

Routes validation_routes() {
  const std::string base = "/v1/hosts/{host}";
  const json::object choices = schema_of<QualifyBody>();
  return of_the_site({{.method = "POST",
                       .path = base + "/qualify",
                       .summary = "Queue a validation of a vacant host",
                       .roles = may::kOperate,
                       .answer = queue_validation,
                       .response = schema_of<QueuedValidation>(),
                       .request = choices,
                       .status = 202},
                      {.method = "POST",
                       .path = base + "/rehearse",
                       .summary = "Show the steps of a validation, and change nothing",
                       .roles = may::kOperate,
                       .answer = rehearse_validation,
                       .response = schema_of<DryRun>(),
                       .request = choices,
                       .has_no_turn = true},
                      {.method = "POST",
                       .path = base + "/doctor",
                       .summary = "Say what would stop or skew a run, and the remedy",
                       .roles = may::kOperate,
                       .answer = examine_host,
                       .response = schema_of<Examination>(),
                       .request = choices,
                       .has_no_turn = true},
                      {.method = "GET",
                       .path = base + "/validations/{id}",
                       .summary = "Show a validation's progress; its result is null until it ends",
                       .roles = may::kView,
                       .answer = show_validation_status,
                       .response = schema_of<ValidationStatus>(),
                       .query = {"after"}},
                      {.method = "POST",
                       .path = base + "/abort",
                       .summary = "End its run; with `run` or `validation`, only that one",
                       .roles = may::kOperate,
                       .answer = abort_validation,
                       .response = schema_of<AbortOrder>(),
                       .request = schema_of<AbortBody>(),
                       .status = 202},
                      {.method = "POST",
                       .path = base + "/recover",
                       .summary = "Finish or roll back a run whose process died",
                       .roles = may::kOperate,
                       .answer = recover_run,
                       .response = schema_of<RecoveryOutcome>(),
                       .request = schema_of<RecoverBody>(),
                       .has_no_turn = true}});
}

}  // namespace requal::api
