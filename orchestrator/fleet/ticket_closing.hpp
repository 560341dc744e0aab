#pragma once
// Works inside the caller's transaction, and throws InputError if the change is not allowed.
#include "orchestrator/store/store.hpp"

namespace requal {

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
