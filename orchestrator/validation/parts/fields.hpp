#pragma once
// What firmware and people say of a part, read once. The parsers throw InputError.
#include <cstdint>
#include <string>

#include "platform/described.hpp"
#include "platform/text.hpp"

namespace requal {

// False for what stands in for a serial, such as "N/A", zeros or "To be filled by O.E.M.".
bool is_real_serial(const std::string& serial);
std::string parse_serial(const std::string& text);

// In lower case, with one word for each common kind: "Power Supply" is "psu".
std::string parse_kind(const std::string& text);
// Whether a run puts parts of this kind under a check, and knows them by serial.
bool is_checked_by_runs(const std::string& kind);
bool is_common_kind(const std::string& kind);

// One line.
std::string parse_words(const std::string& what, const std::string& text);

// How 01/02/2027 is meant.
BOOST_DEFINE_ENUM_CLASS(DateOrder, unknown, dmy, mdy)

// The order that all of these dates agree on, if any of them shows one.
DateOrder date_order_of(const Strings& dates);
// As "2027-01-31". A time of day is dropped.
std::string parse_date(const std::string& text, DateOrder order);
std::string date_of(int64_t unix_ms);
// The start, in UTC, of a date that parse_date() gave.
int64_t start_of_date_ms(const std::string& date);

}  // namespace requal
