#pragma once
#include <algorithm>

#include "orchestrator/store/fleet_records.hpp"
#include "orchestrator/validation/passthrough/facts.hpp"

namespace requal {

// As the host shows it. A test VM's layout is no record of that: it fills gaps with guesses.
inline Wiring wiring_of(const Parts& parts, const std::vector<HostDevice>& devices) {
  Wiring wiring;
  for (const HostDevice& device : devices) {
    if (std::ranges::count(parts, device.address, &Part::position) > 0) {
      wiring[device.address] = {
          device.numa_node >= 0 ? std::optional(device.numa_node) : std::nullopt, device.bridges};
    }
  }
  return wiring;
}

}  // namespace requal
