// Hosts that tenants have, are given, and leave.
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/tenancy.hpp"
#include "orchestrator/server/api/fleet_routes.hpp"
#include "orchestrator/server/api/host_info.hpp"
#include "orchestrator/validation/queue/queue.hpp"

namespace requal::api {
namespace {

struct Allocating {
  std::string tenant;
};
BOOST_DESCRIBE_STRUCT(Allocating, (), (tenant))

struct Vacating {
  std::string tenant;
  std::string cluster;
  Strings faults;
};
BOOST_DESCRIBE_STRUCT(Vacating, (), (tenant, cluster, faults))

struct VacatedHost {
  int64_t id = 0;  // of its validation; 0 if none was called for, and in a dry run
  std::string host;
  bool validates = false;
  std::optional<ValidationResult> result;
};
BOOST_DESCRIBE_STRUCT(VacatedHost, (), (id, host, validates, result))

struct AdoptedHost {
  Parts parts;
};
BOOST_DESCRIBE_STRUCT(AdoptedHost, (), (parts))

HttpResponse adopt_as_it_is(Call& call) {
  Host host;
  call.core.read_store([&](Transaction& store) { host = host_for(call, store); });
  if (host.is_embedded()) {
    throw Refusal(Refusal::Kind::conflict, "it has no libvirt URI to be read through");
  }
  HostReading reading;
  try {
    reading = read_for_adoption(call.site(), host, call.stop);
  } catch (const std::runtime_error& error) {
    return problem(503, error.what());
  }
  Store own(call.core.site().state_dir, call.token.name);
  Transaction store = own.write();
  refusing_as_conflict([&] { host = record_adoption(store, host, reading); });
  json::object answer = host_document(store, host.name);
  if (call.stop.stop_requested()) {
    throw std::runtime_error("interrupted, and nothing was changed");
  }
  if (!call.is_dry_run) {
    store.commit();
  }
  answer["parts"] = to_json(host.last_seen);
  return json_response(answer);
}

HttpResponse allocate_to_tenant(Call& call) {
  const std::string tenant = call.read_body<Allocating>().tenant;
  expect_plain_line("tenant", tenant);
  Transaction& store = call.turn->store;
  std::string name = call.arguments.contains("host") ? host_for(call, store).name : "";
  bool is_on_its_way = false;
  refusing_as_conflict([&] {
    name = name.empty() ? host_for_tenant(store, call.argument("pool"), tenant) : name;
    is_on_its_way = recall_host(store, name, tenant);
    if (!is_on_its_way) {
      allocate_host(store, name, tenant);
    }
  });
  return json_response(host_document(store, name), is_on_its_way ? 202 : 200);
}

// Returns the validation's id.
int64_t ask_to_validate_vacated(Call& call, const Host& host, const Vacating& body,
                                Strings faults) {
  const remediation::State& state = call.turn->state();
  const auto record = state.hosts.find(host.name);
  const bool has_nodes = record != state.hosts.end() && !record->second.nodes.empty();
  call.leave_work_for_a_server();
  return call.turn
      ->apply(remediation::HostVacated{
          .cluster = body.cluster.empty() && has_nodes
                         ? state.nodes.at(record->second.nodes.front()).cluster
                         : lower(body.cluster),
          .order = {.host = host.name,
                    .tenant = body.tenant,
                    .requester = call.token.name,
                    .faults = std::move(faults)}})
      .id;
}

HttpResponse vacate_and_validate(Call& call) {
  const auto body = call.read_body<Vacating>();
  Transaction& store = call.turn->store;
  Host host = host_for(call, store);
  if (!body.tenant.empty() && body.tenant != host.tenant) {
    expect_plain_line("tenant", body.tenant);
  }
  Strings faults;
  for (const std::string& fault : body.faults) {
    faults.push_back(remediation::fault_named(fault, call.core.catalog()));
  }
  const bool was_allocated = host.state == HostState::allocated;
  if (!has_left(host, body.tenant)) {
    refusing_as_conflict([&] { host = vacate_host(store, host.name, body.tenant); });
  } else if (host.state == HostState::available && !faults.empty()) {
    set_state(store, host, HostState::unverified, "its last tenant left for a fault");
  }
  const bool is_repeated = host.state == HostState::available;
  VacatedHost vacated{.host = host.name};
  if (const auto open = queue::open_request(store, host.name, Origin::engine);
      open && !was_allocated && !is_repeated &&
      std::ranges::all_of(
          faults, [&](const std::string& fault) { return is_one_of(fault, open->faults); })) {
    vacated.id = open->id;
    vacated.validates = true;
    call.leave_work_for_a_server();
  } else if (!is_repeated && host.state != HostState::quarantined &&
             host.state != HostState::retired) {
    vacated.id = ask_to_validate_vacated(call, host, body, std::move(faults));
    vacated.validates = true;
  }
  json::object answer = host_document(store, host.name);
  const json::value more = to_json(vacated);
  answer.insert(more.as_object().begin(), more.as_object().end());
  return json_response(answer, vacated.validates ? 202 : 200);
}

}  // namespace

Routes tenancy_routes() {
  const std::string base = kHostPath;
  return of_the_site(
      {{.method = "POST",
        .path = base + "/adopt",
        .summary =
            "Read a host without changing it, record its parts and VMs, and mark it allocated",
        .roles = may::kOperate,
        .answer = adopt_as_it_is,
        .response = host_schema(schema_of<AdoptedHost>()),
        .has_no_turn = true,
        .has_dry_run = true},
       {.method = "POST",
        .path = base + "/allocate",
        .summary =
            "Give an available host to a tenant; 202 while a campaign gives it back, so ask again",
        .roles = may::kOperate,
        .answer = allocate_to_tenant,
        .response = host_schema(),
        .request = schema_of<Allocating>(),
        .has_dry_run = true},
       {.method = "POST",
        .path = "/v1/pools/{pool}/allocate",
        .summary = "Give any available host of a pool to a tenant; 202 as for one host",
        .roles = may::kOperate,
        .answer = allocate_to_tenant,
        .response = host_schema(),
        .request = schema_of<Allocating>(),
        .has_dry_run = true},
       {.method = "POST",
        .path = base + "/vacate",
        .summary = "Say that a host's tenant has left, and have it validated; 200 if that is not "
                   "called for",
        .roles = may::kOperate,
        .answer = vacate_and_validate,
        .response = host_schema(schema_of<VacatedHost>()),
        .request = schema_of<Vacating>(),
        .status = 202,
        .has_dry_run = true}});
}

}  // namespace requal::api
