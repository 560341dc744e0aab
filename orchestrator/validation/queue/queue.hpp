#pragma once
// How a validation is asked for. Each function works inside the caller's transaction.
#include "orchestrator/store/queue_records.hpp"

namespace requal::queue {

// Returns its id, which is an older request's if that one serves for both. A ticket's or a window's
// request is run only if its host is unverified once nothing else has it. Throws InputError for an
// unknown host, or one with too many requests.
int64_t enqueue(Transaction& transaction, ValidationRequest request);

// One that waits ends. One that has started is stopped, and its run is aborted and rolled back.
// Does nothing if it has ended.
void cancel(Transaction& transaction, int64_t id, const std::string& reason);

// Ends the host's requests that a command was running when it died. It leaves their runs.
void drop_if_commands_died(Transaction& transaction, const std::string& host);

// The host's oldest open request of that origin.
std::optional<ValidationRequest> open_request(Transaction& transaction, const std::string& host,
                                              Origin origin);

// Stores what a decision has made of a request, with its events. Returns its id.
int64_t store_change(Transaction& transaction, const ValidationRequest& before,
                     ValidationRequest after);

}  // namespace requal::queue
