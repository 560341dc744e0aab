#pragma once
// Filing a ticket, and telling of it.
#include "orchestrator/store/store.hpp"

namespace requal {

struct TicketSchedule;

// Stores a ticket that is new or changed, with its deadlines, and tells of it. Returns its id.
int64_t file_ticket(Transaction& transaction, Ticket ticket);
// Queues the validation that shows whether the repair worked.
void queue_proof_of_repair(Transaction& transaction, const Ticket& closed);
// For an open ticket that bears this campaign's number. If the campaign only opened it again,
// closes it as it was before, still awaiting proof, and returns true.
bool undo_reopening(Transaction& transaction, int64_t id, int64_t campaign);
// Ends the outage of each of the host's tickets that was closed and waited for this.
void note_back_in_service(Transaction& transaction, const std::string& host);

// Makes the event "ticket." + `what`, or keeps it in `tending` while the ticket is withheld. The
// caller saves `tending`.
void tell_of(Transaction& transaction, const Ticket& ticket, TicketSchedule& tending,
             const std::string& what, const std::string& text);
// For a ticket that is no longer withheld: starts its deadlines, and tells what was kept. That of a
// voided one is never told.
void end_withholding(Transaction& transaction, Ticket& ticket, TicketSchedule& tending,
                     int64_t now_ms);

bool is_withheld(const Ticket& ticket, int64_t now_ms);
// An outage that was closed, and whose host has not been freed since.
bool awaits_proof(const Ticket& ticket);
// What trackers know it by. It never changes, and no ticket of another site has it, nor one that is
// given the same number after a restore.
std::string key_of(const Ticket& ticket);

// A part is known by its serial. One that is missing may have only a place, or a name.
std::string part_key(const Finding& finding);
// In words, each part once.
Strings parts_named(const std::vector<TicketFault>& faults);
std::string title_for(const std::vector<TicketFault>& faults);
// "replaced: nvme1 (serial S64)"; empty if it is not known.
std::string describe_resolution(const Ticket& ticket, const TicketSchedule& tending);

}  // namespace requal
