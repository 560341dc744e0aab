#pragma once
// A host as every route that lists or changes one answers with it.
#include "orchestrator/server/api/route.hpp"

namespace requal::api {

inline constexpr const char* kHostPath = "/v1/hosts/{host}";

struct HoldInfo : Hold {
  std::string placed;
};
BOOST_DESCRIBE_STRUCT(HoldInfo, (), (owner, reason, placed, placed_ms, allows_qualify))

struct HostInfo {
  std::string name;
  HostState state = HostState::unverified;
  std::string profile;
  std::string uri;
  std::string pool;
  std::string rack;
  std::string serial;
  std::string tenant;
  Strings vms;
  Strings nodes;
  Permits permits;
  bool emulated = false;
  bool needs_person = false;
  std::vector<HoldInfo> holds;
  std::optional<int64_t> ticket;  // that is open
  int64_t validation = 0;         // the oldest that has not ended
  bool has_abandoned_run = false;
  Strings notes;  // what a person must know beyond its state
};
BOOST_DESCRIBE_STRUCT(HostInfo, (),
                      (name, state, profile, uri, pool, rack, serial, tenant, vms, nodes, permits,
                       emulated, needs_person, holds, ticket, validation, has_abandoned_run, notes))

std::vector<HostInfo> describe_hosts(Transaction& store, const std::vector<Host>& hosts);
json::object host_document(Transaction& store, const std::string& name);
// With the members of the schema `more` beside its own.
json::object host_schema(const json::object& more = {});

// A route under kHostPath that changes the host and answers with it, and has a dry run.
Route host_change(const std::string& verb, const std::string& summary, const Strings& roles,
                  json::object request, const std::function<void(Call&, const Host&)>& change);

// For a change whose input has been checked: what refuses it now is how the host stands.
void refusing_as_conflict(const std::function<void()>& change);

}  // namespace requal::api
