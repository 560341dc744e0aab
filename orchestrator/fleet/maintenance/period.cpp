// The words that name a period.
#include <chrono>

#include <fmt/format.h>
#include <re2/re2.h>

#include "orchestrator/fleet/maintenance/report.hpp"
#include "platform/calendar.hpp"
#include "platform/error.hpp"

namespace requal::maintenance {
namespace {

using std::chrono::days;
using std::chrono::months;
using std::chrono::sys_days;
using std::chrono::year;
using std::chrono::year_month_day;

sys_days day_of(int64_t at_ms, const std::string& zone) {
  const int64_t midnight_ms = parse_local_time(format_local_time(at_ms, zone).substr(0, 10), "");
  return sys_days(days(midnight_ms / kDayMs));
}

int64_t start_of(sys_days day, const std::string& zone) {
  return parse_local_time(format_time(day.time_since_epoch().count() * kDayMs).substr(0, 10), zone);
}

Period days_from(sys_days first, int count, const std::string& zone) {
  return {start_of(first, zone), start_of(first + days(count), zone), zone};
}

// `skipped` months after the start of that year.
Period months_from(year in, int skipped, int count, const std::string& zone) {
  const year_month_day first = (in / 1 / 1) + months(skipped);
  return {start_of(first, zone), start_of(first + months(count), zone), zone};
}

Period relative_period(const std::string& unit, int back, sys_days today, const std::string& zone) {
  if (unit == "week") {
    const sys_days monday = today - (std::chrono::weekday(today) - std::chrono::Monday);
    return days_from(monday - days(7 * back), 7, zone);
  }
  const int count = unit == "month" ? 1 : unit == "quarter" ? 3 : 12;
  const year_month_day date(today);
  const int month = static_cast<int>(static_cast<unsigned>(date.month())) - 1;
  return months_from(date.year(), ((month / count) - back) * count, count, zone);
}

Period named_period(const std::string& text, const std::string& zone, int64_t now_ms) {
  const std::string name = join(split(lower(text), " _-"), "-");
  const sys_days today = day_of(now_ms, zone);
  std::string which;
  std::string unit;
  int number = 0;
  int part = 0;
  if (name == "today" || name == "yesterday") {
    return days_from(today - days(name == "today" ? 0 : 1), 1, zone);
  }
  if (RE2::FullMatch(name, "(this|last)-(week|month|quarter|year)", &which, &unit)) {
    return relative_period(unit, which == "last" ? 1 : 0, today, zone);
  }
  if (RE2::FullMatch(name, R"(([1-9]\d{0,3})-?d)", &number)) {
    return {now_ms - (number * kDayMs), now_ms + 1, zone};
  }
  if (RE2::FullMatch(name, R"((2\d{3}))", &number)) {
    return months_from(year(number), 0, 12, zone);
  }
  if (RE2::FullMatch(name, R"((2\d{3})-?q([1-4]))", &number, &part)) {
    return months_from(year(number), 3 * (part - 1), 3, zone);
  }
  if (RE2::FullMatch(name, R"((2\d{3})-(0?[1-9]|1[0-2]))", &number, &part)) {
    return months_from(year(number), part - 1, 1, zone);
  }
  throw InputError(fmt::format(
      "'{}' is no period such as today, yesterday, this-week, last-month, last-quarter, this-year, "
      "2026, 2026-Q1, 2026-03 or 90d",
      printable(text, 80)));
}

int64_t end_named(const std::string& text, const std::string& zone) {
  const int64_t at_ms = parse_local_time(text, zone);
  return contains(text, ":") ? at_ms : start_of(day_of(at_ms, zone) + days(1), zone);
}

}  // namespace

Period period_of(const PeriodWords& words, int64_t now_ms) {
  const std::string zone = words.zone.empty() ? "UTC" : words.zone;
  if (words.from.empty() && words.to.empty()) {
    return named_period(words.name.empty() ? "30d" : words.name, zone, now_ms);
  }
  if (!words.name.empty() || words.from.empty()) {
    throw InputError("give either a period, or 'from' and perhaps 'to'");
  }
  Period period{parse_local_time(words.from, zone),
                words.to.empty() ? now_ms + 1 : end_named(words.to, zone), zone};
  if (period.to_ms <= period.from_ms) {
    throw InputError(fmt::format("the period starts at {}, and must end after that, not at {}",
                                 format_local_time(period.from_ms, zone),
                                 format_local_time(period.to_ms, zone)));
  }
  return period;
}

}  // namespace requal::maintenance
