#pragma once
#include "orchestrator/store/database.hpp"

namespace requal::sql {

// The version whose script makes the queue.
inline constexpr size_t kQueueVersion = 6;

// Just after that script: moves what the engine, closed tickets and maintenance windows owed into
// the queue. Campaigns and withdrawals add their own requests once a server runs.
void move_debts_to_queue(Database& database);

}  // namespace requal::sql
