#pragma once
// A backup does not know what has happened to hosts since. These keep a restore from freeing one
// that has a tenant, a fault or an open chassis.
#include "orchestrator/store/records.hpp"

namespace requal {

class Transaction;

// The owner of the holds that a restore places.
inline constexpr const char* kRestoreOwner = "restore";

// A host of the store that is to be replaced.
struct ReplacedHost {
  std::string name;
  std::string folder;
  HostState state = HostState::unverified;
  std::string tenant;
  std::string last_tenant;
  std::vector<Hold> holds;
};
std::vector<ReplacedHost> replaced_hosts(Transaction& replaced);

struct CarriedHolds {
  std::vector<std::pair<std::string, Hold>> holds;  // with their hosts
  Strings missing;                                  // busy hosts that the backup lacks
};
// Keeps their holds, and holds each that `backup` has as freer than it was, or that was removed.
CarriedHolds carry_holds(const std::vector<ReplacedHost>& hosts, Transaction& backup);

}  // namespace requal
