#include "harness/agent/fabric_reporter.hpp"

#include <malloc.h>

#include "health/fabric/scanner.hpp"
#include "platform/locations.hpp"

namespace requal::agent {

void report_fabric(const FabricSchedule& schedule, const Server& server, const fs::path& root,
                   const std::function<void(const std::string&)>& on_trouble,
                   const std::stop_token& stop) {
  constexpr Seconds kLongestIntake{120};
  constexpr Seconds kSoonestRetry{60};
  constexpr Seconds kNever{365.0 * 86400};
  const auto next = [&](Seconds interval, Seconds wait) {
    return Deadline(interval > Seconds(0) ? std::min(interval, wait) : kNever);
  };
  Deadline subnets = next(schedule.subnets, {});
  Deadline own_ports = next(schedule.own_ports, {});
  for (std::string last_trouble;
       sleep_for(std::min(subnets.left(), own_ports.left()), stop) && !stop.stop_requested();) {
    const fabric::ScanOrder order{.reads_subnets = subnets.passed(),
                                  .in_depth = true,
                                  .reads_own_ports = own_ports.passed(),
                                  .root = root};
    std::string trouble;
    try {
      post(server, fabric::kScanRoute, scan_here(programs_dir(), order, stop), kLongestIntake,
           stop);
    } catch (const std::runtime_error& error) {
      trouble = error.what();
    }
    malloc_trim(0);
    if (std::exchange(last_trouble, trouble) != trouble && !trouble.empty() &&
        !stop.stop_requested()) {
      on_trouble("the fabric was not reported: " + trouble);
    }
    const Seconds wait = trouble.empty() ? kNever : kSoonestRetry;
    subnets = order.reads_subnets ? next(schedule.subnets, wait) : subnets;
    own_ports = order.reads_own_ports ? next(schedule.own_ports, wait) : own_ports;
  }
}

}  // namespace requal::agent
