#include "orchestrator/server/write_health.hpp"

#include <fmt/format.h>

namespace requal::server {

void WriteHealth::begin_turn() { turn_began_s_ = age_.elapsed().count(); }

void WriteHealth::note_failure() {
  ++failures_;
  is_failing_ = true;
}

std::string WriteHealth::why_not_ready(const fs::path& state_dir) const {
  const Seconds began(turn_began_s_.load());
  if (const Seconds taken = age_.elapsed() - began; began > Seconds(0) && taken > longest_turn_) {
    return "a write to the store has not ended after " + format_duration(taken);
  }
  std::error_code unknown;
  if (const fs::space_info space = fs::space(state_dir, unknown);
      !unknown && space.capacity > 0 && space.available < least_free_bytes_) {
    return fmt::format("the disk of the state folder has less than {} MiB free",
                       least_free_bytes_ / kMiB);
  }
  return is_failing_ ? "writes to the store fail; see the server's log" : "";
}

}  // namespace requal::server
