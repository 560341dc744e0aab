#pragma once
// A fault between switches has a ticket of its own, with no host.
#include "health/fabric/findings.hpp"
#include "orchestrator/store/store.hpp"

namespace requal::fabric {

// Gives each such finding the open ticket of its link or switch, or a new one. A ticket that was
// closed after `seen_ms` may have mended it, and so gets no successor yet.
void file_link_tickets(Transaction& transaction, std::vector<Finding>& findings, int64_t seen_ms);

}  // namespace requal::fabric
