#pragma once
#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

namespace requal {

using Seconds = std::chrono::duration<double>;

inline constexpr int64_t kSecondMs = 1000;
inline constexpr int64_t kMinuteMs = 60 * kSecondMs;
inline constexpr int64_t kHourMs = 60 * kMinuteMs;
inline constexpr int64_t kDayMs = 24 * kHourMs;
inline constexpr int64_t kWeekMs = 7 * kDayMs;

// A moment on the monotonic clock by which a wait must end.
class Deadline {
 public:
  explicit Deadline(Seconds from_now);
  [[nodiscard]] bool passed() const { return left() <= Seconds::zero(); }
  [[nodiscard]] Seconds left() const;
  // For poll(): the time left, but no more than `longest`.
  [[nodiscard]] int poll_ms(Seconds longest) const;

 private:
  std::chrono::steady_clock::time_point at_;
};

class Stopwatch {
 public:
  [[nodiscard]] Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Returns false if `stop` cut the sleep short.
bool sleep_for(Seconds time, const std::stop_token& stop = {});

int64_t unix_now_ms();
// "2026-01-31T09:30:00.250Z"
std::string format_time(int64_t unix_ms);
std::optional<int64_t> parse_time(const std::string& text);
// "45 s", "3 min 05 s", "2 h 10 min"
std::string format_duration(Seconds time);

}  // namespace requal
