#include "health/fabric/scanner.hpp"

#include "platform/json.hpp"
#include "platform/process.hpp"

namespace requal::fabric {

std::string scan_here(const fs::path& programs_dir, const ScanOrder& order,
                      const std::stop_token& stop) {
  constexpr Seconds kLongestScan{600};
  return run_tool({.argv = {programs_dir / "requal-fabric", encode(order)},
                   .max_output_bytes = Scan::kMostBytes},
                  kLongestScan, stop);
}

}  // namespace requal::fabric
