#pragma once
// What is said to a tracker: the difference between a ticket and what it was last told.
#include "orchestrator/store/ticket_records.hpp"
#include "orchestrator/validation/site.hpp"

namespace requal::tickets {

// Nothing if it has heard all. A ticket that was closed before it was sent is never sent.
std::optional<TrackerUpdate> next_update(Transaction& store, const Site& site, const Ticket& ticket,
                                         const Delivery& delivery);

}  // namespace requal::tickets
