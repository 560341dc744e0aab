#include "orchestrator/validation/parts/fields.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include <fmt/format.h>
#include <re2/re2.h>

#include "orchestrator/store/names.hpp"
#include "platform/clock.hpp"
#include "platform/error.hpp"

namespace requal {
namespace {

namespace chrono = std::chrono;

constexpr size_t kMostSerialBytes = 100;
constexpr size_t kMostKindBytes = 40;
constexpr size_t kMostWordBytes = 500;

struct DateFields {
  int year = 0;
  int month = 0;
  int day = 0;
};

std::string without_time(const std::string& text) {
  static const RE2 kTime(R"([t ,]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[+-]\d\d:?\d\d)?$)");
  std::string date = lower(trim(text));
  RE2::Replace(&date, kTime, "");
  return date;
}

// The year is last, and the others may be either way round.
std::optional<DateFields> read_as_day_first(const std::string& date) {
  static const RE2 kYearLast(R"((\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)\.?)");
  DateFields fields;
  return RE2::FullMatch(date, kYearLast, &fields.day, &fields.month, &fields.year)
             ? std::optional(fields)
             : std::nullopt;
}

int month_named(const std::string& word) {
  constexpr std::array<std::string_view, 12> kMonths{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const auto* const found =
      std::ranges::find_if(kMonths, [&](auto month) { return month.starts_with(word); });
  return static_cast<int>(found - kMonths.begin()) + 1;
}

std::optional<DateFields> read_unambiguous(const std::string& date) {
  static const RE2 kYearFirst(R"((\d{4})[/.-] ?(\d\d?)[/.-] ?(\d\d?)\.?)");
  static const RE2 kPacked(R"((\d{4})(\d\d)(\d\d))");
  static const RE2 kDayThenName(
      R"((?:[a-z]+,? )?(\d\d?)(?:st|nd|rd|th)?[ ./-]*([a-z]{3,9})[ .,/-]*(\d{4}|\d\d))");
  static const RE2 kNameThenDay(
      R"((?:[a-z]+,? )?([a-z]{3,9})[ ./-]*(\d\d?)(?:st|nd|rd|th)?[ ,/-]+(\d{4}|\d\d))");
  static const RE2 kDayCount(R"((\d{5})(?:[.,]\d+)?)");
  DateFields fields;
  if (RE2::FullMatch(date, kYearFirst, &fields.year, &fields.month, &fields.day) ||
      RE2::FullMatch(date, kPacked, &fields.year, &fields.month, &fields.day)) {
    return fields;
  }
  if (std::string name; RE2::FullMatch(date, kDayThenName, &fields.day, &name, &fields.year) ||
                        RE2::FullMatch(date, kNameThenDay, &name, &fields.day, &fields.year)) {
    fields.month = month_named(name);
    return fields;
  }
  // What a spreadsheet saves of a date whose cell has lost its format.
  if (int count = 0; RE2::FullMatch(date, kDayCount, &count)) {
    const chrono::year_month_day day =
        chrono::sys_days(chrono::year(1899) / 12 / 30) + chrono::days(count);
    return DateFields{static_cast<int>(day.year()), static_cast<int>(unsigned{day.month()}),
                      static_cast<int>(unsigned{day.day()})};
  }
  return std::nullopt;
}

DateOrder order_shown_by(const DateFields& day_first) {
  if (day_first.day > 12) {
    return DateOrder::dmy;
  }
  return day_first.month > 12 ? DateOrder::mdy : DateOrder::unknown;
}

}  // namespace

bool is_real_serial(const std::string& serial) {
  static const RE2 kStandIn(
      "|0+|f+|x+|(sub|grand)?totals?|na|no(ne|serial)|null|unknown|tbd|empty|invalid|deadbeef|"
      "default(string)?|"
      "not(specified|available|applicable|supported|set|present)|tobefilledbyoem|"
      "(system|chassis|baseboard)?serial(number)?|0?123456789(0|abcdef)?");
  std::string bare = lower(serial);
  std::erase_if(bare, [](unsigned char each) { return each < 0x80 && std::isalnum(each) == 0; });
  return !RE2::FullMatch(bare, kStandIn);
}

std::string parse_serial(const std::string& text) {
  // People write '0123 or ="0123" so that a spreadsheet keeps the digits.
  static const RE2 kKeptAsText(R"re(^'(\d+)$|^="([^"]*)"$)re");
  static const RE2 kRounded(R"((?i)\d([.,]\d+e\+?|e\+)\d+)");
  static const RE2 kFormatted(R"(\d{1,3}([, ]\d{3}){2,}([.,]0+)?|\d{1,3}(\.\d{3}){3,}|\d+[.,]0+)");
  std::string serial(trim(text));
  RE2::Replace(&serial, kKeptAsText, R"(\1\2)");
  const std::string shown = printable(serial, kMostSerialBytes);
  if (serial.empty()) {
    throw InputError("the serial is empty");
  }
  expect_all_visible("serial", serial);
  if (shown != serial) {
    throw InputError(fmt::format("the serial '{}' must be one line of at most {} bytes", shown,
                                 kMostSerialBytes));
  }
  if (RE2::FullMatch(serial, kRounded) || RE2::FullMatch(serial, kFormatted)) {
    throw InputError(
        fmt::format("a spreadsheet took the serial '{}' for a number, and may have lost digits; "
                    "format the column as text, and enter it again",
                    serial));
  }
  if (!is_real_serial(serial)) {
    throw InputError(fmt::format("'{}' is no serial; a part needs one of its own", serial));
  }
  return serial;
}

std::string parse_kind(const std::string& text) {
  static const std::map<std::string, std::string> kCommon{
      {"ssd", "drive"},        {"nvme", "drive"},   {"nvme ssd", "drive"},
      {"nvme drive", "drive"}, {"disk", "drive"},   {"drives", "drive"},
      {"gpus", "gpu"},         {"hcas", "hca"},     {"power supply", "psu"},
      {"psus", "psu"},         {"memory", "dimm"},  {"ram", "dimm"},
      {"dimms", "dimm"},       {"fans", "fan"},     {"cables", "cable"},
      {"server", "host"},      {"chassis", "host"}, {"optic", "transceiver"}};
  const std::string kind = join(split(lower(text), " _.\t\n"), " ");
  if (kind.empty() || printable(kind, kMostKindBytes) != kind) {
    throw InputError(fmt::format(
        "the kind must be a word of at most {} bytes, such as gpu, hca, drive, psu, fan, dimm or "
        "cable",
        kMostKindBytes));
  }
  const auto common = kCommon.find(kind);
  return common != kCommon.end() ? common->second : kind;
}

bool is_checked_by_runs(const std::string& kind) {
  return is_one_of(kind, {"gpu", "hca", "drive"});
}

bool is_common_kind(const std::string& kind) {
  return is_checked_by_runs(kind) ||
         is_one_of(kind, {"host", "psu", "fan", "dimm", "cable", "transceiver", "cpu"});
}

std::string parse_words(const std::string& what, const std::string& text) {
  if (text.size() > kMostWordBytes) {
    throw InputError(fmt::format("the {} is longer than {} bytes", what, kMostWordBytes));
  }
  return join(split(printable(text), " "), " ");
}

DateOrder date_order_of(const Strings& dates) {
  DateOrder agreed = DateOrder::unknown;
  for (const std::string& date : dates) {
    const DateOrder shown =
        order_shown_by(read_as_day_first(without_time(date)).value_or(DateFields()));
    if (shown != DateOrder::unknown && agreed != DateOrder::unknown && shown != agreed) {
      return DateOrder::unknown;
    }
    agreed = shown == DateOrder::unknown ? agreed : shown;
  }
  return agreed;
}

std::string parse_date(const std::string& text, DateOrder order) {
  const std::string date = without_time(text);
  DateFields fields = read_unambiguous(date).value_or(DateFields());
  if (const auto day_first = read_as_day_first(date)) {
    fields = *day_first;
    // 27-01-28 may begin with its year.
    const bool may_be_year_first = fields.year <= 31 && contains(date, "-");
    if (order == DateOrder::unknown && !may_be_year_first) {
      const bool is_dotted = contains(date, ".") && fields.month <= 12;
      order = is_dotted || fields.day == fields.month ? DateOrder::dmy : order_shown_by(fields);
    }
    if (order == DateOrder::unknown || may_be_year_first) {
      throw InputError(fmt::format(
          "the date '{}' can be read in two ways; write it as YYYY-MM-DD{}", printable(text, 40),
          may_be_year_first ? "" : ", or import with --dates dmy or --dates mdy"));
    }
    if (order == DateOrder::mdy) {
      std::swap(fields.day, fields.month);
    }
  }
  fields.year += fields.year < 100 ? 2000 : 0;
  if (fields.year < 1990 || fields.year > 2100 ||
      !(chrono::year(fields.year) / fields.month / fields.day).ok()) {
    throw InputError(
        fmt::format("'{}' is no date from 1990 to 2100, such as 2027-01-31", printable(text, 40)));
  }
  return fmt::format("{:04}-{:02}-{:02}", fields.year, fields.month, fields.day);
}

std::string date_of(int64_t unix_ms) { return format_time(unix_ms).substr(0, 10); }

int64_t start_of_date_ms(const std::string& date) {
  return parse_time(date + "T00:00:00.000Z").value_or(0);
}

}  // namespace requal
