#pragma once
#include "harness/agent/report_sender.hpp"

namespace requal::agent {

// An interval of 0 leaves that reading out.
struct FabricSchedule {
  Seconds subnets{0};
  Seconds own_ports{0};
};

// Scans, and sends each scan to the server, until the stop. `on_trouble` hears of each new cause.
void report_fabric(const FabricSchedule& schedule, const Server& server, const fs::path& root,
                   const std::function<void(const std::string&)>& on_trouble,
                   const std::stop_token& stop);

}  // namespace requal::agent
