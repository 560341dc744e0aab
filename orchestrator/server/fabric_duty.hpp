#pragma once
#include "orchestrator/fleet/fabric/intake.hpp"
#include "orchestrator/server/duties.hpp"

namespace requal::server {

using Writer = std::function<void(const std::function<void(Turn&)>&)>;

// Inspects and stores each network of a scan. `reporter` is the host whose agent sent it, if one
// did. What thousands of agents say of their own ports is put together by keep_ethernet_map().
std::vector<fabric::Update> take_scan(Core& core, fabric::Scan scan, const std::string& reporter,
                                      const Writer& write);

// For a campaign that needs fresh counters. Most servers have no port, and then this does nothing.
// A subnet with none of the site's hosts is left alone.
void scan_from_here(const DutyContext& duty);

void keep_ethernet_map(const DutyContext& duty);

}  // namespace requal::server
