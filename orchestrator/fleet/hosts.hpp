#pragma once
// What people do to hosts. Each function works inside the caller's transaction, writes the audit
// log, and throws InputError if the change is not allowed.
#include <string>

#include "orchestrator/store/names.hpp"
#include "orchestrator/store/store.hpp"
#include "platform/json.hpp"

namespace requal {

// A change that comes by the thousand goes to the audit log alone, and floods no webhook.
enum class Publicity { audit, event };

// Makes an event such as "hold.placed", which the audit log has as "hold placed".
void announce_change(Transaction& transaction, const std::string& host, const std::string& type,
                     const std::string& text, json::object data = {});

void expect_reason(const std::string& of_what, const std::string& reason);

void set_state(Transaction& transaction, Host& host, HostState state, const std::string& why,
               Publicity publicity = Publicity::audit);
void add_host(Transaction& transaction, Host host, Publicity publicity = Publicity::audit);
// Sets the profile, URI, pool, rack and serial. Returns false if they were so already.
bool update_host(Transaction& transaction, const Host& wanted,
                 Publicity publicity = Publicity::audit);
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
