// Hosts belong to the site, and to no cluster.
#include "orchestrator/server/api/fleet_routes.hpp"
#include "orchestrator/server/api/host_info.hpp"
#include "orchestrator/validation/launch.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::api {
namespace {

using Kind = Refusal::Kind;

struct Aborting {
  std::string run;  // empty for whichever has the host
};
BOOST_DESCRIBE_STRUCT(Aborting, (), (run))

HttpResponse qualify(Call& call) {
  const auto body = call.read_body<Qualifying>();
  const Host host = host_for(call, call.turn->store);
  // A plan can name any program, so a caller may not choose among this machine's files.
  if (!body.plan.empty() && !built_in_plans().contains(lower(body.plan))) {
    throw Refusal(Kind::invalid, "through the server, the plan is a built-in one, or the pool's");
  }
  if (body.duration_s && (*body.duration_s <= 0 || *body.duration_s > duration_setting(0).most)) {
    throw Refusal(Kind::invalid, "'duration_s' must be above 0 s and at most 30 d");
  }
  if (const auto lease = call.turn->store.lease(host.name); !lease || !is_abandoned(*lease)) {
    try {
      expect_free(call.turn->store, host);
      expect_uri(host);
    } catch (const InputError& error) {
      throw Refusal(Kind::conflict, error.what());
    }
  }
  prepare(call.core.site(),
          {host.name, lower(body.plan), {.only = body.only, .duration_s = body.duration_s}}, {});
  const int64_t id = queue::enqueue(
      call.turn->store,
      {.host = host.name,
       .requester = call.token.name,
       .choices = {lower(body.plan), body.only, body.duration_s, body.peers, body.no_peer}});
  return json_response(to_json(ValidationInfo{id, host.name}), 202);
}

HttpResponse abort(Call& call) {
  Transaction& store = call.turn->store;
  const Host host = host_for(call, store);
  const auto lease = store.lease(host.name);
  if (!lease) {
    throw Refusal(Kind::conflict, host.name + " has no run");
  }
  if (!is_one_of(call.read_body<Aborting>().run, {"", lease->run_id})) {
    throw Refusal(Kind::conflict, "that run has ended, and another has " + host.name + " now");
  }
  store.request_abort(lease->run_id, "the run was aborted by " + call.token.name);
  store.audit(host.name, "abort requested", "run " + lease->run_id, {lease->run_id});
  return {.status = 202};
}

HttpResponse show_validation(Call& call) {
  HostInfo host;
  call.core.read_store(
      [&](Transaction& store) { host = describe_hosts(store, {host_for(call, store)}).front(); });
  ValidationInfo info{call.number("id"), host.name};
  const bool is_running = info.id != 0 && host.validation == info.id;
  call.core.read_store([&](Transaction& store) {
    std::vector<remediation::Event> events;
    for (Filter filter{.host = host.name, .limit = 1000};
         !is_running && !(events = store.events(filter)).empty();
         filter.past_id = events.back().id) {
      for (const remediation::Event& event : events) {
        if (event.type.starts_with("validation.") &&
            find_member(event.data, "verdict") != nullptr &&
            event.data.at("validation") == info.id) {
          info.result = from_json<ValidationResult>(event.data);
        }
      }
    }
  });
  if (!is_running && !info.result) {
    throw Refusal(Kind::not_found, fmt::format("{} has no validation {}", host.name, info.id));
  }
  return json_response(to_json(info));
}

}  // namespace

Routes host_routes() {
  const std::string base = "/v1/hosts/{host}";
  const json::object validation = schema_of<ValidationInfo>();
  Routes routes{
      {"POST",
       base + "/qualify",
       "Validate a vacant host",
       may::kOperate,
       qualify,
       validation,
       schema_of<Qualifying>(),
       {},
       202},
      {"POST",
       base + "/abort",
       "End its run; with `run`, only if it is that one",
       may::kOperate,
       abort,
       {},
       schema_of<Aborting>(),
       {},
       202},
      {"GET", base + "/validations/{id}", "Show a validation; its result is null until it ends",
       may::kView, show_validation, validation}};
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
