#pragma once
// When things recur, in a site's own time.
#include <bitset>
#include <cstdint>
#include <string>

namespace requal {

// Five fields of cron, or @daily and its like, in an IANA time zone. A time that the clocks skip
// happens when they jump, and one that they repeat happens once.
class Schedule {
 public:
  // An empty zone is UTC. Throws InputError, also for a schedule that never comes.
  Schedule(const std::string& cron, std::string zone);

  [[nodiscard]] int64_t next_after(int64_t unix_ms) const;

 private:
  using Field = std::bitset<60>;

  std::string zone_;
  Field minutes_;
  Field hours_;
  Field days_;
  Field months_;
  Field weekdays_;
  bool takes_either_day_ = false;
};

// "2026-01-31", "2026-01-31 22:00" or RFC 3339; with no offset it is in `zone`. Throws InputError.
int64_t parse_local_time(const std::string& text, const std::string& zone);
// "2026-01-31 22:00 CET"
std::string format_local_time(int64_t unix_ms, const std::string& zone);

}  // namespace requal
