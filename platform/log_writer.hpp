#pragma once
#include <cstdint>
#include <memory>
#include <string>

namespace requal {

// Writes a service's log from a thread of its own, so that a reader that stalls holds nobody up.
// A line that finds the queue full is dropped, and the log says how many were once it moves again.
class LogWriter {
 public:
  // `fd` must stay open for the rest of the program's life, or until its reader has closed.
  explicit LogWriter(int fd, size_t most_queued_bytes = size_t{4} << 20U);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  // Waits up to 2 s for what is queued.
  ~LogWriter();

  // For any thread. `line` has no line end.
  void write(const std::string& line);
  [[nodiscard]] int64_t dropped_lines() const;

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;  // its thread may outlive us, in a write that never returns
};

// The one for standard error.
LogWriter& service_log();

}  // namespace requal
