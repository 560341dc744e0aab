#pragma once
#include "orchestrator/store/store.hpp"

namespace requal::fabric {

// Whether the server has tried to read the fabric itself since then. If not, it is about to.
using HasTriedScan = std::function<bool(int64_t since_ms)>;

// Whether a scan that begins after `since_ms` is still worth waiting for: the server's own, or that
// of an agent which has been sending them.
bool awaits_scan(Transaction& transaction, int64_t since_ms, int64_t now_ms,
                 const HasTriedScan& has_tried);

}  // namespace requal::fabric
