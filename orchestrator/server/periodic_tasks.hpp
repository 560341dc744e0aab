#pragma once
// The duties that need no more than a loop. Each goes on until its stop.
#include "orchestrator/server/duties.hpp"

namespace requal::server {

void keep_time(const DutyContext& duty);
void probe_hosts(const DutyContext& duty);
void prune_store(const DutyContext& duty);
// Every server does this, since each has run folders of its own.
void prune_own_folders(const Settings& settings, const Site& site, const std::stop_token& stop);

}  // namespace requal::server
