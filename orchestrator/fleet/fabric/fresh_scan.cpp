#include "orchestrator/fleet/fabric/fresh_scan.hpp"

#include <algorithm>

#include "orchestrator/store/fabric_records.hpp"

namespace requal::fabric {

bool awaits_scan(Transaction& transaction, int64_t since_ms, int64_t now_ms,
                 const HasTriedScan& has_tried) {
  constexpr int64_t kLongestBetweenScansMs = 20 * kMinuteMs;
  return (has_tried && !has_tried(since_ms)) ||
         std::ranges::any_of(FabricBook(transaction).networks(),
                             [&](const NetworkHeading& network) {
                               return network.is_scheduled && network.read_ms < since_ms &&
                                      now_ms < network.read_ms + kLongestBetweenScansMs;
                             });
}

}  // namespace requal::fabric
