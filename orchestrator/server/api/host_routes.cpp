// Hosts belong to the site, and to no cluster.
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/server/api/fleet_routes.hpp"
#include "orchestrator/validation/launch.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::api {
namespace {

using Kind = Refusal::Kind;

struct Aborting {
  std::string run;  // empty for whichever has the host
};
BOOST_DESCRIBE_STRUCT(Aborting, (), (run))

std::vector<HostInfo> infos_of(Call& call, const std::vector<Host>& hosts) {
  std::vector<HostInfo> infos;
  call.core.read_engine([&](const remediation::Engine& engine) {
    for (const Host& host : hosts) {
      HostInfo& info = infos.emplace_back(
          HostInfo{host.name, host.state, host.profile, host.pool, host.rack, host.tenant});
      if (const auto known = engine.state().hosts.find(host.name);
          known != engine.state().hosts.end()) {
        info.nodes = known->second.nodes;
      }
    }
  });
  call.core.read_store([&](Transaction& store) {
    for (HostInfo& info : infos) {
      const std::vector<ValidationRequest> open = QueueBook(store).open_for(info.name);
      info.validation = open.empty() ? 0 : open.front().id;
    }
  });
  return infos;
}

HttpResponse list_hosts(Call& call) {
  std::vector<Host> hosts;
  call.core.read_store(
      [&](Transaction& store) { hosts = store.hosts_after(call.argument("after"), call.limit()); });
  return page("hosts", infos_of(call, hosts), next_after(call, hosts, &Host::name));
}

HostInfo info_for(Call& call) {
  Host host;
  call.core.read_store([&](Transaction& store) { host = host_for(call, store); });
  return infos_of(call, {host}).front();
}

HttpResponse vacate(Call& call) {
  const auto body = call.read_body<Vacating>();
  const Host host = host_for(call, call.turn->store);
  const remediation::State& state = call.turn->state();
  const auto known = state.hosts.find(host.name);
  const remediation::HostRecord file =
      known != state.hosts.end() ? known->second : remediation::HostRecord();
  if (host.state == HostState::allocated && !body.tenant.empty() &&
      !is_one_of(host.tenant, {"", body.tenant})) {
    throw Refusal(Kind::conflict, fmt::format("{} is allocated to {}", host.name, host.tenant));
  }
  if (const auto queued = queue::open_request(call.turn->store, host.name, Origin::engine)) {
    return json_response(to_json(ValidationInfo{queued->id, host.name}), 202);
  }
  remediation::HostVacated input{
      .cluster = body.cluster.empty() && !file.nodes.empty()
                     ? state.nodes.at(file.nodes.front()).cluster
                     : lower(body.cluster),
      .order = {.host = host.name, .tenant = body.tenant, .requester = call.token.name}};
  for (const std::string& fault : body.faults) {
    input.order.faults.push_back(remediation::fault_named(fault, call.core.catalog()));
  }
  const bool is_repeated = has_left(host, body.tenant);
  // At once, so that nothing allocates it meanwhile.
  if (!is_repeated) {
    vacate_host(call.turn->store, host.name, body.tenant);
  } else if (host.state == HostState::available && !body.faults.empty()) {
    Host suspect = host;
    set_state(call.turn->store, suspect, HostState::unverified, "its last tenant left for a fault");
  }
  const bool is_out_of_service =
      host.state == HostState::quarantined || host.state == HostState::retired;
  const bool is_done = is_repeated && body.faults.empty() && host.state != HostState::unverified;
  if (is_out_of_service || is_done) {
    return json_response(to_json(ValidationInfo{.host = host.name}));
  }
  return json_response(to_json(ValidationInfo{call.turn->apply(input).id, host.name}), 202);
}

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
  const HostInfo host = info_for(call);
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

Host host_for(const Call& call, Transaction& store) {
  if (auto host = store.find_host(call.argument("host"))) {
    return std::move(*host);
  }
  throw Refusal(Kind::not_found, fmt::format("there is no host named '{}'", call.argument("host")));
}

Routes host_routes() {
  const std::string base = "/v1/hosts/{host}";
  const json::object validation = schema_of<ValidationInfo>();
  Routes routes{
      {"GET",
       "/v1/hosts",
       "List the hosts",
       may::kView,
       list_hosts,
       page_schema<HostInfo>("hosts"),
       {},
       {"limit", "after"}},
      {"POST",
       base + "/vacate",
       "Say that its tenant has left, and have it validated; 200 if that is done already",
       may::kOperate,
       vacate,
       validation,
       schema_of<Vacating>(),
       {},
       202},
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
