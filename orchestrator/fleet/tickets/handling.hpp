#pragma once
// What people, alerts and time do to tickets. Each function works inside the caller's transaction,
// and throws InputError before it has changed anything.
#include "health/alert.hpp"
#include "orchestrator/fleet/hosts.hpp"
#include "orchestrator/fleet/ticket_closing.hpp"
#include "orchestrator/fleet/tickets/view.hpp"

namespace requal::tickets {

// As a degradation; or it adds to the host's open one. Returns its id.
int64_t open_by_hand(Transaction& transaction, const OpenRequest& request);
// Only the first response counts.
void acknowledge(Transaction& transaction, int64_t id);
// For a person, who must say which of several parts was replaced.
Closing closing_for(const Ticket& ticket, const CloseRequest& request);
// Returns them as they then are. They hold for tickets that are opened from now on.
SiteDeadlines set_deadlines(Transaction& transaction, const SiteDeadlines& changes);

// Whether a host's own alert is of a part that has degraded, and calls for no repair at once.
bool is_degradation(const health::Alert& alert);
// The host's degradation ticket as it should be saved; nothing if the alerts add nothing to it, or
// must wait.
std::optional<Ticket> ticket_for_alerts(Transaction& transaction, const std::string& host,
                                        const std::vector<health::Alert>& alerts, int64_t now_ms);

// Does what is due for a ticket: ends its withholding, tells of a breach, and wakes its deliveries.
void tend(Transaction& transaction, int64_t id, int64_t now_ms, const Strings& trackers);

}  // namespace requal::tickets
