#include "orchestrator/store/carried_holds.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "orchestrator/store/store.hpp"

namespace requal {
namespace {

bool would_be_freed(const ReplacedHost& was, const Host& backed_up) {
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

std::string reason_to_hold(const ReplacedHost& was) {
  const std::string whose = !was.tenant.empty()       ? " to " + was.tenant
                            : was.last_tenant.empty() ? ""
                                                      : ", last used by " + was.last_tenant + ",";
  return fmt::format("it was {}{} before the store was restored", name_of(was.state), whose);
}

template <class Visit>
void for_each_host(Transaction& transaction, const Visit& visit) {
  constexpr int kHostsAPage = 500;
  for (auto page = transaction.hosts_after("", kHostsAPage); !page.empty();
       page = transaction.hosts_after(page.back().name, kHostsAPage)) {
    std::ranges::for_each(page, visit);
  }
}

void add_hold(Transaction& backup, const std::string& host, const Hold& hold,
              CarriedHolds& carried) {
  if (std::ranges::count(backup.holds(host), hold.owner, &Hold::owner) == 0) {
    backup.place_hold(host, hold);
    carried.holds.emplace_back(host, hold);
  }
}

}  // namespace

std::vector<ReplacedHost> replaced_hosts(Transaction& replaced) {
  std::vector<ReplacedHost> hosts;
  for_each_host(replaced, [&](const Host& host) {
    hosts.push_back({host.name, folder_of(host), host.state, host.tenant, host.last_tenant,
                     replaced.holds(host.name)});
  });
  return hosts;
}

CarriedHolds carry_holds(const std::vector<ReplacedHost>& hosts, Transaction& backup) {
  if (hosts.empty()) {
    return {};
  }
  std::map<std::string, std::string> by_folder;  // which a rename keeps
  std::set<std::string> unmatched;
  for_each_host(backup, [&](const Host& host) {
    by_folder[folder_of(host)] = host.name;
    unmatched.insert(host.name);
  });
  CarriedHolds carried;
  for (const ReplacedHost& was : hosts) {
    const auto same = by_folder.find(was.folder);
    const auto host = backup.find_host(same != by_folder.end() ? same->second : was.name);
    if (!host) {
      if (was.state != HostState::available || !was.holds.empty()) {
        carried.missing.push_back(was.name);
      }
      continue;
    }
    unmatched.erase(host->name);
    for (const Hold& hold : was.holds) {
      add_hold(backup, host->name, hold, carried);
    }
    if (would_be_freed(was, *host)) {
      add_hold(backup, host->name, {kRestoreOwner, reason_to_hold(was), unix_now_ms()}, carried);
    }
  }
  // Stores with no host in common are of different fleets, and say nothing of each other.
  if (unmatched.size() < by_folder.size()) {
    for (const std::string& name : unmatched) {
      if (backup.host(name).state != HostState::retired) {
        add_hold(backup, name,
                 {kRestoreOwner, "it was removed before the store was restored", unix_now_ms()},
                 carried);
      }
    }
  }
  return carried;
}

}  // namespace requal
