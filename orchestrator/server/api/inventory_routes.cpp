// Which hosts there are, from the day that one is added until it is removed.
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/import.hpp"
#include "orchestrator/fleet/lifecycle.hpp"
#include "orchestrator/remediation/host_changes.hpp"
#include "orchestrator/server/api/fleet_routes.hpp"
#include "orchestrator/server/api/host_info.hpp"

namespace requal::api {
namespace {

struct NewHost : HostFields {
  std::string name;
  bool emulated = false;
};
BOOST_DESCRIBE_STRUCT(NewHost, (), (name, profile, uri, pool, rack, serial, emulated))

struct HostSheet {
  std::string text;
  std::string file;     // for errors to name
  std::string folder;   // of the profiles' paths; it counts for nothing with a token
  std::string profile;  // for each row that names none
};
BOOST_DESCRIBE_STRUCT(HostSheet, (), (text, file, folder, profile))

struct Retiring {
  std::string reason;
  bool gone = false;
};
BOOST_DESCRIBE_STRUCT(Retiring, (), (reason, gone))

struct Renaming {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(Renaming, (), (name))

HostChecker checker_for(const Call& call, const fs::path& folder = {}) {
  return {call.turn->store, read_catalog(call.core.site().programs_dir), call.is_owner, folder};
}

HttpResponse list_host_infos(Call& call) {
  std::vector<HostInfo> hosts;
  call.core.read_store([&](Transaction& store) {
    hosts = describe_hosts(store, store.hosts_after(call.argument("after"), call.limit()));
  });
  return page("hosts", hosts, next_after(call, hosts, &HostInfo::name));
}

HttpResponse add_new_host(Call& call) {
  const auto body = call.read_body<NewHost>();
  Transaction& store = call.turn->store;
  expect_name("name", body.name);
  Host host = checker_for(call).with_fields(
      {.name = body.name, .pool = body.emulated ? "lab" : Host().pool}, body);
  if (body.emulated && !host.uri.empty()) {
    throw Refusal(Refusal::Kind::invalid, "a lab host has no URI");
  }
  refusing_as_conflict([&] {
    if (body.emulated) {
      call.core.site().emulate(store, host);
    }
    add_host(store, host, Publicity::event);
  });
  return json_response(host_document(store, host.name), 201);
}

void set_host_fields(Call& call, const Host& host) {
  const Host wanted = checker_for(call).with_fields(host, call.read_body<HostFields>());
  refusing_as_conflict([&] { update_host(call.turn->store, wanted, Publicity::event); });
}

HttpResponse import_host_sheet(Call& call) {
  const auto body = call.read_body<HostSheet>();
  HostChecker checker = checker_for(call, body.folder);
  return json_response(to_json(import_hosts(call.turn->store, body.text,
                                            body.file.empty() ? "text" : printable(body.file),
                                            checker, body.profile)));
}

HttpResponse export_host_sheet(Call& call) {
  HttpResponse response{200, {{"content-type", "text/csv; charset=utf-8"}}};
  call.core.read_store([&](Transaction& store) { response.body = export_hosts(store); });
  return response;
}

// A host that the store calls vacant may still have a node, where a site does not allocate.
void expect_no_nodes(const remediation::State& state, const std::string& host) {
  const auto record = state.hosts.find(host);
  for (const std::string& key : record != state.hosts.end() ? record->second.nodes : Strings()) {
    if (state.nodes.at(key).is_present()) {
      throw Refusal(
          Refusal::Kind::conflict,
          fmt::format(
              "the node {} is on {}; vacate the host, or take the node out of its scheduler", key,
              host));
    }
  }
}

void retire(Call& call, const Host& host) {
  const auto body = call.read_body<Retiring>();
  expect_reason("retiring a host", body.reason);
  refusing_as_conflict([&] { retire_host(call.turn->store, host.name, body.reason, body.gone); });
  if (!body.gone) {
    expect_no_nodes(call.turn->state(), host.name);
  }
  remediation::expect_forgettable(call.turn->state(), host.name);
  call.turn->apply(remediation::HostForgotten{host.name});
}

void reinstate(Call& call, const Host& host) {
  const std::string reason = call.read_body<Reason>().reason;
  expect_reason("reinstating a host", reason);
  refusing_as_conflict([&] { reinstate_host(call.turn->store, host.name, reason); });
}

HttpResponse remove_known_host(Call& call) {
  const Host host = host_for(call, call.turn->store);
  const json::object last = host_document(call.turn->store, host.name);
  refusing_as_conflict([&] { forget_host(call.turn->store, host.name); });
  expect_no_nodes(call.turn->state(), host.name);
  remediation::expect_forgettable(call.turn->state(), host.name);
  call.turn->apply(remediation::HostForgotten{host.name});
  return json_response(last);
}

HttpResponse rename_known_host(Call& call) {
  const std::string name = call.read_body<Renaming>().name;
  const Host host = host_for(call, call.turn->store);
  expect_name("name", name);
  remediation::expect_renameable(call.turn->state(), host.name);
  refusing_as_conflict([&] { rename_host(call.turn->store, host.name, name); });
  call.turn->apply(remediation::HostRenamed{host.name, name});
  return json_response(host_document(call.turn->store, name));
}

Routes host_sheet_routes() {
  return {{.method = "GET",
           .path = "/v1/sheets/hosts",
           .summary = "Export the hosts as CSV",
           .roles = may::kView,
           .answer = export_host_sheet},
          {.method = "POST",
           .path = "/v1/sheets/hosts",
           .summary = "Add or update hosts from CSV: all rows or none",
           .roles = may::kAdminister,
           .answer = import_host_sheet,
           .response = schema_of<ImportSummary>(),
           .request = schema_of<HostSheet>(),
           .most_body_bytes = kMostInventoryBytes * 3 / 2,
           .has_dry_run = true}};
}

}  // namespace

Routes inventory_routes() {
  Routes routes{
      {.method = "GET",
       .path = "/v1/hosts",
       .summary = "List the hosts by name, with their holds and open tickets",
       .roles = may::kView,
       .answer = list_host_infos,
       .response = page_schema<HostInfo>("hosts"),
       .query = {"limit", "after"}},
      {.method = "POST",
       .path = "/v1/hosts",
       .summary = "Add a host, as unverified",
       .roles = may::kAdminister,
       .answer = add_new_host,
       .response = host_schema(),
       .request = schema_of<NewHost>(),
       .status = 201,
       .has_dry_run = true},
      host_change("set", "Change a host's profile, URI, pool or rack", may::kAdminister,
                  schema_of<HostFields>(), set_host_fields),
      {.method = "POST",
       .path = std::string(kHostPath) + "/rename",
       .summary = "Rename a host; its records follow",
       .roles = may::kAdminister,
       .answer = rename_known_host,
       .response = host_schema(),
       .request = schema_of<Renaming>(),
       .has_dry_run = true},
      host_change("retire", "End a host's service, and keep its history", may::kApprove,
                  schema_of<Retiring>(), retire),
      host_change("reinstate", "Bring a retired host back; it must then pass", may::kApprove,
                  schema_of<Reason>(), reinstate),
      {.method = "DELETE",
       .path = kHostPath,
       .summary = "Forget a host that is retired or was never used, with its runs and tickets",
       .roles = may::kAdminister,
       .answer = remove_known_host,
       .response = host_schema(),
       .has_dry_run = true}};
  std::ranges::move(host_sheet_routes(), std::back_inserter(routes));
  return of_the_site(std::move(routes));
}

}  // namespace requal::api
