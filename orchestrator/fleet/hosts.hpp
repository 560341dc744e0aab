#pragma once
// What people do to hosts. Each function works inside the caller's transaction, writes
// the audit log, and throws InputError if the change is not allowed.
#include <string>

#include "harness/catalog.hpp"
#include "orchestrator/store/names.hpp"
#include "orchestrator/store/store.hpp"

namespace requal {

// Checks a host's fields, and returns them as they are stored. A profile's path is taken from
// `folder`. Profiles are read once each, so a long list stays quick.
class HostChecker {
 public:
  HostChecker(Catalog catalog, fs::path folder)
      : catalog_(std::move(catalog)), folder_(std::move(folder)) {}
  Host check(Host host);

 private:
  Catalog catalog_;
  fs::path folder_;
  std::map<std::string, std::string> references_;
};

void set_state(Transaction& transaction, Host& host, HostState state, const std::string& why);
void add_host(Transaction& transaction, const Host& host);
// Sets the profile, URI, pool and rack. Returns false if they were so already.
bool update_host(Transaction& transaction, const Host& wanted);
// Whether this very tenant's leaving has been recorded already.
bool has_left(const Host& host, const std::string& tenant);
// The host becomes unverified, and owes an erasure unless its pool has opted out. With a `tenant`,
// another tenant's host is refused.
Host vacate_host(Transaction& transaction, const std::string& name, const std::string& tenant);
// From now on the host is not allocatable until its drives have been erased.
void demand_erasure(Transaction& transaction, Host& host);
void hold_host(Transaction& transaction, const std::string& name, const Hold& hold);
void unhold_host(Transaction& transaction, const std::string& name, const std::string& owner);
// For a check that failed and can no longer be run as it was.
void waive_check(Transaction& transaction, const std::string& name, const std::string& check,
                 const std::string& reason);

}  // namespace requal
