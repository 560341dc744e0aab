#pragma once
// Hosts that tenants have or are given. As in hosts.hpp, each
// function works inside the caller's transaction.
#include <functional>
#include <optional>
#include <stop_token>

#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal {

struct HostReading {
  Parts parts;
  Wiring wiring;
  Strings vms;
  Strings tenants_drives;  // the positions of those that its VMs have
};

// Changes nothing on the host, and may take minutes. Throws std::runtime_error.
HostReading read_for_adoption(const Site& site, const Host& host, const std::stop_token& stop);
// Adopts the host, and records where its parts are. `as_read` is its record as the reading began.
Host record_adoption(Transaction& transaction, const Host& as_read, const HostReading& reading);
// Records what the host has, and marks it allocated.
Host adopt_host(Transaction& transaction, const std::string& name, const Parts& parts,
                const Strings& vms, const Strings& tenants_drives = {});

// Gives an available host to a tenant. Doing so again for the same tenant changes nothing.
Host allocate_host(Transaction& transaction, const std::string& name, const std::string& tenant);
// The first host of the pool that can be allocated, or else one that is recalled from a campaign.
std::string host_for_tenant(Transaction& transaction, const std::string& pool,
                            const std::string& tenant);

// The abort of a campaign's run, for a tenant, begins with these words.
inline constexpr const char* kRecalled = "a tenant needs";

// If the host was available until a campaign's run took it, as its subject or its peer, has that
// run aborted and keeps campaigns off the host for a while. Returns whether it is so on its way
// back.
bool recall_host(Transaction& transaction, const std::string& name, const std::string& tenant);
// The same for one host that `suits`, and for the same one until that is back.
std::optional<std::string> recall_any_host(Transaction& transaction, const std::string& tenant,
                                           const std::function<bool(const Host&)>& suits);

}  // namespace requal
