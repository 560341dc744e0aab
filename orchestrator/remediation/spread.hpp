#pragma once
// What a breaker counts, a cluster's or a campaign's: how far one trouble has spread.
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "platform/clock.hpp"
#include "platform/text.hpp"

namespace requal::remediation {

struct BreakerLimits {
  int percent = 2;
  int least = 3;
  int most = 20;
  int64_t window_ms = 10 * kMinuteMs;
  int64_t long_window_ms = kDayMs;  // for hits that follow a trait

  // How many hits open it.
  [[nodiscard]] size_t threshold(size_t members) const;
};

// All that could be hit, with those that were.
struct Population {
  size_t size = 0;
  std::function<size_t(const std::string& trait)> having;
};

// Adding a hit and weighing it cost about the same, however many there are.
class Spread {
 public:
  struct Hit {
    std::string member;
    Strings traits;  // "rack r1"
    int64_t at_ms = 0;
  };
  struct Trip {
    int64_t since_ms = 0;  // older hits had no part in it
    std::string how;       // "within 10 min 00 s", "and follows rack r1"
  };

  // It replaces any earlier hit of that member.
  void add(const Hit& hit);
  void remove(const std::string& member);
  void forget_before(int64_t at_ms);

  // Whether a breaker opens now. It forgets the hits that are too old to count.
  std::optional<Trip> trip(const BreakerLimits& limits, const Population& all, int64_t now_ms);
  // The traits that set those that were hit apart from the rest, in order of name.
  [[nodiscard]] Strings shared(const Population& all) const;
  // "; they share rack r1, switch s1 (12 of them)", or nothing.
  [[nodiscard]] std::string shared_text(const Population& all) const;
  // Oldest first.
  [[nodiscard]] Strings members(int64_t since_ms = 0) const;
  [[nodiscard]] size_t size() const { return hits_.size(); }

 private:
  void count(const Hit& hit, int by);

  std::map<std::string, Hit> hits_;
  std::set<std::pair<int64_t, std::string>> by_time_;
  std::map<std::string, size_t> counts_;  // by trait
  std::set<std::pair<size_t, std::string>, std::greater<>> by_count_;
};

}  // namespace requal::remediation
