#pragma once
#include <atomic>
#include <cstdint>
#include <string>

#include "platform/file.hpp"

namespace requal::server {

// How the server's writes fare. It takes no lock, so it can be asked while a turn is stuck.
class WriteHealth {
 public:
  explicit WriteHealth(Seconds longest_turn = Seconds(10), size_t least_free_bytes = 16 * kMiB)
      : longest_turn_(longest_turn), least_free_bytes_(least_free_bytes) {}

  void begin_turn();
  void end_turn() { turn_began_s_ = 0; }
  // Of the store, and not of a request that was wrong.
  void note_failure();
  // Only for a write that changed something, since an empty one succeeds on a full disk.
  void note_success() { is_failing_ = false; }

  [[nodiscard]] int64_t failures() const { return failures_; }
  // Why the server should be given no requests; empty if it is ready. Anyone may be told it.
  [[nodiscard]] std::string why_not_ready(const fs::path& state_dir) const;

 private:
  const Seconds longest_turn_;
  const size_t least_free_bytes_;
  const Stopwatch age_;
  std::atomic<double> turn_began_s_ = 0;  // 0 between turns
  std::atomic<int64_t> failures_ = 0;
  std::atomic<bool> is_failing_ = false;
};

}  // namespace requal::server
