#pragma once
// What a ticket, and its closing, mean for the parts that it names.
#include "orchestrator/store/part_records.hpp"

namespace requal {

// The part that a fault of `host`'s ticket is laid on. With no serial, the one then in its place.
std::optional<PartRecord> part_blamed(Transaction& transaction, const Host& host,
                                      const Ticket& ticket, const TicketFault& fault);
// For a ticket that has just been closed with its resolution.
void note_resolution(Transaction& transaction, const Ticket& ticket);

}  // namespace requal
