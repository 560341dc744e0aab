#include "orchestrator/store/carried_holds.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "orchestrator/store/store.hpp"

namespace requal {
namespace {

bool would_be_freed(const BusyHost& was, const Host& backed_up) {
  switch (was.state) {
    case HostState::available:
      return false;
    case HostState::unverified:
    case HostState::validating:
      // A run that is rolled back may leave it available, and a tenant's data must be erased.
      return backed_up.state == HostState::available || backed_up.state == HostState::validating ||
             (!was.last_tenant.empty() && backed_up.last_tenant != was.last_tenant &&
              backed_up.state != HostState::allocated);
    default:
      return backed_up.state != was.state || backed_up.tenant != was.tenant;
  }
}

std::string reason_to_hold(const BusyHost& was) {
  const std::string whose = !was.tenant.empty()       ? " to " + was.tenant
                            : was.last_tenant.empty() ? ""
                                                      : ", last used by " + was.last_tenant + ",";
  return fmt::format("it was {}{} before the store was restored", name_of(was.state), whose);
}

}  // namespace

std::vector<BusyHost> busy_hosts(Transaction& replaced) {
  constexpr int kHostsAPage = 500;
  std::vector<BusyHost> busy;
  for (auto page = replaced.hosts_after("", kHostsAPage); !page.empty();
       page = replaced.hosts_after(page.back().name, kHostsAPage)) {
    for (const Host& host : page) {
      std::vector<Hold> holds = replaced.holds(host.name);
      if (host.state != HostState::available || !holds.empty()) {
        busy.push_back({host.name, host.state, host.tenant, host.last_tenant, std::move(holds)});
      }
    }
  }
  return busy;
}

CarriedHolds carry_holds(const std::vector<BusyHost>& hosts, Transaction& backup) {
  CarriedHolds carried;
  for (const BusyHost& was : hosts) {
    const std::optional<Host> host = backup.find_host(was.name);
    if (!host) {
      carried.missing.push_back(was.name);
      continue;
    }
    std::vector<Hold> holds = was.holds;
    if (would_be_freed(was, *host)) {
      holds.push_back({kRestoreOwner, reason_to_hold(was), unix_now_ms()});
    }
    for (const Hold& hold : holds) {
      if (std::ranges::count(backup.holds(host->name), hold.owner, &Hold::owner) == 0) {
        backup.place_hold(host->name, hold);
        carried.holds.emplace_back(host->name, hold);
      }
    }
  }
  return carried;
}

}  // namespace requal
