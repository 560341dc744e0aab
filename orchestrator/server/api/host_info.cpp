#include "orchestrator/server/api/host_info.hpp"

#include "orchestrator/remediation/stored_state.hpp"
#include "orchestrator/server/api/fleet_routes.hpp"
#include "orchestrator/store/queue_records.hpp"
#include "orchestrator/validation/driver.hpp"
#include "orchestrator/validation/passthrough/drive_history.hpp"
#include "platform/error.hpp"

namespace requal::api {
namespace {

void add_notes_of_record(const Host& host, Strings& notes) {
  if (host.needs_person()) {
    notes.push_back("needs a person: " + host.unsettled.reason);
  }
  if (owes_erasure(host)) {
    notes.emplace_back("owes an erasure");
  }
  if (host.owes_cable_check) {
    notes.emplace_back("owes the cable check");
  }
  if (!host.tenant.empty()) {
    notes.push_back("tenant " + host.tenant);
  }
  if (host.is_emulated()) {
    const json::value emulation = parse_json(host.emulation);
    if (const json::value* faults = find_member(emulation, "faults");
        faults != nullptr && !as_array(*faults).empty()) {
      notes.push_back("lab fault " + join(from_json<Strings>(*faults)));
    }
  }
}

HostInfo describe_host(Transaction& store, const Host& host) {
  HostInfo info{.name = host.name,
                .state = host.state,
                .profile = host.profile,
                .uri = host.uri,
                .pool = host.pool,
                .rack = host.rack,
                .serial = host.serial,
                .tenant = host.tenant,
                .vms = host.vms,
                .permits = host.permits,
                .emulated = host.is_emulated(),
                .needs_person = host.needs_person()};
  const auto lease = store.lease(host.name);
  if (lease) {
    info.has_abandoned_run = is_abandoned(*lease);
    info.notes.push_back(
        fmt::format("run {}{}", lease->run_id,
                    info.has_abandoned_run ? " is unfinished: see `requal host recover`" : ""));
  }
  for (const Hold& hold : store.holds(host.name)) {
    info.holds.push_back({hold, format_time(hold.placed_ms)});
    info.notes.push_back(fmt::format("held by {}{}: {}", hold.owner,
                                     hold.allows_qualify ? ", who may qualify it" : "",
                                     hold.reason));
  }
  if (const auto ticket = store.newest_ticket(host.name);
      ticket && ticket->state == TicketState::open) {
    info.ticket = ticket->id;
    info.notes.push_back(fmt::format("ticket {}", ticket->id));
  }
  if (const auto requests = QueueBook(store).open_for(host.name); !requests.empty()) {
    info.validation = requests.front().id;
    if (!lease) {
      info.notes.push_back(fmt::format("validation {} is queued", info.validation));
    }
  }
  add_notes_of_record(host, info.notes);
  return info;
}

}  // namespace

Host host_for(const Call& call, Transaction& store) {
  if (auto host = store.find_host(call.argument("host"))) {
    return std::move(*host);
  }
  throw Refusal(
      Refusal::Kind::not_found,
      fmt::format("there is no host named '{}'; see `requal host list`", call.argument("host")));
}

// The engine's records are read from the store, so that no command loads the whole engine.
std::vector<HostInfo> describe_hosts(Transaction& store, const std::vector<Host>& hosts) {
  remediation::Changes keys;
  for (const Host& host : hosts) {
    keys.hosts.insert(host.name);
  }
  remediation::State watched = remediation::load_state(store, &keys);
  std::vector<HostInfo> infos;
  infos.reserve(hosts.size());
  for (const Host& host : hosts) {
    HostInfo& info = infos.emplace_back(describe_host(store, host));
    if (const auto record = watched.hosts.find(host.name); record != watched.hosts.end()) {
      info.nodes = std::move(record->second.nodes);
    }
  }
  return infos;
}

json::object host_document(Transaction& store, const std::string& name) {
  return to_json(describe_hosts(store, {store.host(name)}).front()).as_object();
}

json::object host_schema(const json::object& more) {
  json::object schema = schema_of<HostInfo>();
  if (const json::value* properties = more.if_contains("properties")) {
    schema["properties"].as_object().insert(properties->as_object().begin(),
                                            properties->as_object().end());
  }
  return schema;
}

Route host_change(const std::string& verb, const std::string& summary, const Strings& roles,
                  json::object request, const std::function<void(Call&, const Host&)>& change) {
  return {.method = "POST",
          .path = fmt::format("{}/{}", kHostPath, verb),
          .summary = summary,
          .roles = roles,
          .answer =
              [change](Call& call) {
                const Host host = host_for(call, call.turn->store);
                change(call, host);
                return json_response(host_document(call.turn->store, host.name));
              },
          .response = host_schema(),
          .request = std::move(request),
          .has_dry_run = true};
}

void refusing_as_conflict(const std::function<void()>& change) {
  try {
    change();
  } catch (const InputError& error) {
    throw Refusal(Refusal::Kind::conflict, error.what());
  }
}

}  // namespace requal::api
