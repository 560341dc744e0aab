#pragma once
// What people do to hosts and tickets. Each function works inside the caller's transaction, writes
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

struct Closing {
  Resolution resolution = Resolution::unknown;
  // Those that it is of, each by serial, name or position; "all" for all. With none, the next
  // inventory must show which of several was replaced.
  Strings parts;
  bool validates = false;  // a server then validates the host, once it is not held
};
// Returns the ticket's host.
Host close_ticket(Transaction& transaction, int64_t id, const std::string& note,
                  const Closing& closing = {});
// The ticket's faults that are of the part with this serial, name or position, by their own
// words or by the inventory.
std::vector<TicketFault> faults_of_part(Transaction& transaction, const Ticket& ticket,
                                        const std::string& part);

}  // namespace requal
