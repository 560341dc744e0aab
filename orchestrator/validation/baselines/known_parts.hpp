#pragma once
#include <algorithm>

#include "orchestrator/store/part_records.hpp"

namespace requal {

// The parts of the host's last survey, and those of `booked` that only an earlier one named: a GPU
// gives its serial to a GPU check alone.
inline Parts known_parts(const Host& host, const std::vector<PartRecord>& booked) {
  Parts parts = host.last_seen;
  for (const PartRecord& record : booked) {
    const std::optional<PartKind> kind = enum_named<PartKind>(record.kind);
    if (kind && kind != PartKind::host && record.seen_ms != 0 &&
        std::ranges::count(parts, record.serial, &Part::serial) == 0) {
      parts.push_back({.kind = *kind, .serial = record.serial, .position = record.position});
    }
  }
  return parts;
}

}  // namespace requal
