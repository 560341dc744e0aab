#include "platform/calendar.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include <cctz/time_zone.h>
#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal {
namespace {

using Moment = cctz::time_point<cctz::seconds>;

struct FieldShape {
  const char* name;
  int least;
  int most;
  const char* words = "";  // for `least` and on
};

cctz::time_zone zone_named(const std::string& name) {
  cctz::time_zone zone = cctz::utc_time_zone();
  // The library would take a path, and read any file.
  if (!name.empty() && lower(name) != "utc" &&
      (name.starts_with('/') || name.find_first_of(".:") != std::string::npos ||
       !cctz::load_time_zone(name, &zone))) {
    throw InputError(
        fmt::format("'{}' is no time zone such as Europe/Berlin", printable(name, 80)));
  }
  return zone;
}

Moment moment_of(int64_t unix_ms) { return Moment(cctz::seconds(unix_ms / 1000)); }
int64_t unix_ms_of(Moment moment) { return moment.time_since_epoch().count() * 1000; }

int value_in(const FieldShape& shape, const std::string& text) {
  const Strings words = split(shape.words, " ");
  if (const auto word = std::ranges::find(words, text); word != words.end()) {
    return shape.least + static_cast<int>(word - words.begin());
  }
  int value = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < shape.least ||
      value > shape.most) {
    throw InputError(fmt::format("the schedule's {} must be from {} to {}, not '{}'", shape.name,
                                 shape.least, shape.most, printable(text, 40)));
  }
  return value;
}

std::bitset<60> read_field(const FieldShape& shape, const std::string& text) {
  std::bitset<60> values;
  for (const std::string& item : split(text, ",")) {
    const size_t slash = item.find('/');
    const std::string range = item.substr(0, slash);
    const size_t dash = range.find('-');
    const bool has_step = slash != std::string::npos;
    const int step = has_step ? value_in({"step", 1, shape.most}, item.substr(slash + 1)) : 1;
    const int first = range == "*" ? shape.least : value_in(shape, range.substr(0, dash));
    int last = dash != std::string::npos  ? value_in(shape, range.substr(dash + 1))
               : range == "*" || has_step ? shape.most
                                          : first;
    last = range.ends_with("-sun") && first > 0 ? shape.most : last;
    if (last < first) {
      throw InputError(fmt::format("the schedule's {} '{}' runs backwards", shape.name, range));
    }
    for (int value = first; value <= last; value += step) {
      values.set(value);
    }
  }
  if (values.none()) {
    throw InputError(fmt::format("the schedule's {} is empty", shape.name));
  }
  return values;
}

}  // namespace

Schedule::Schedule(const std::string& cron, std::string zone) : zone_(std::move(zone)) {
  const std::map<std::string, std::string> names{
      {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
      {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
      {"@annually", "0 0 1 1 *"}};
  const std::string text = lower(trim(cron));
  const Strings fields = split(names.contains(text) ? names.at(text) : text, " \t");
  if (fields.size() != 5) {
    throw InputError(
        fmt::format("the schedule '{}' must have five fields: minute, hour, day, month and weekday",
                    printable(cron, 80)));
  }
  minutes_ = read_field({"minute", 0, 59}, fields[0]);
  hours_ = read_field({"hour", 0, 23}, fields[1]);
  days_ = read_field({"day", 1, 31}, fields[2]);
  months_ =
      read_field({"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}, fields[3]);
  weekdays_ = read_field({"weekday", 0, 7, "sun mon tue wed thu fri sat"}, fields[4]);
  weekdays_[7] = weekdays_[7] || weekdays_[0];
  takes_either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
  static_cast<void>(next_after(0));
}

int64_t Schedule::next_after(int64_t unix_ms) const {
  constexpr int kLongestGapDays = 41 * 366;  // of 29 February on one weekday
  const cctz::time_zone zone = zone_named(zone_);
  cctz::civil_day day(cctz::convert(moment_of(unix_ms), zone));
  for (int count = 0; count < kLongestGapDays; ++count, ++day) {
    const bool is_day = days_[day.day()];
    const bool is_weekday = weekdays_[static_cast<int>(cctz::get_weekday(day)) + 1];
    if (!months_[day.month()] ||
        !(takes_either_day_ ? is_day || is_weekday : is_day && is_weekday)) {
      continue;
    }
    for (cctz::civil_minute at(day); at < day + 1; ++at) {
      if (hours_[at.hour()] && minutes_[at.minute()] &&
          unix_ms_of(cctz::convert(at, zone)) > unix_ms) {
        return unix_ms_of(cctz::convert(at, zone));
      }
    }
  }
  throw InputError("the schedule names no day that ever comes");
}

int64_t parse_local_time(const std::string& text, const std::string& zone) {
  const std::string bare = replace_all(upper(trim(text)), "T", " ");
  for (const char* format : {"%E4Y-%m-%d", "%E4Y-%m-%d %H:%M", "%E4Y-%m-%d %H:%M%Ez",
                             "%E4Y-%m-%d %H:%M:%E*S", "%E4Y-%m-%d %H:%M:%E*S%Ez"}) {
    if (Moment moment; cctz::parse(format, bare, zone_named(zone), &moment)) {
      return unix_ms_of(moment);
    }
  }
  throw InputError(fmt::format("'{}' is no time such as 2026-01-31 22:00", printable(text, 80)));
}

std::string format_local_time(int64_t unix_ms, const std::string& zone) {
  return cctz::format("%Y-%m-%d %H:%M %Z", moment_of(unix_ms), zone_named(zone));
}

}  // namespace requal
