#include "orchestrator/store/names.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal {
namespace {

constexpr size_t kMostNameBytes = 253;

// With these, two names look alike, or one reorders the line that it is printed in.
constexpr std::array<char16_t, 17> kInvisibleCharacters{
    0x061C, 0x200B, 0x200E, 0x200F, 0x2028, 0x2029, 0x202A, 0x202B, 0x202C,
    0x202D, 0x202E, 0x2060, 0x2066, 0x2067, 0x2068, 0x2069, 0xFEFF};

std::string utf8_of(char16_t point) {
  const auto tail = [&](int shift) { return static_cast<char>(0x80 | ((point >> shift) & 0x3F)); };
  return point < 0x800 ? std::string{static_cast<char>(0xC0 | (point >> 6)), tail(0)}
                       : std::string{static_cast<char>(0xE0 | (point >> 12)), tail(6), tail(0)};
}

}  // namespace

void expect_all_visible(const std::string& what, const std::string& text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) {
    for (const char16_t point : kInvisibleCharacters) {
      if (contains(text, utf8_of(point))) {
        throw InputError(fmt::format("the {} holds the invisible character U+{:04X}", what,
                                     static_cast<int>(point)));
      }
    }
  }
}

void expect_plain_line(const std::string& what, const std::string& text) {
  if (text.empty()) {
    throw InputError(fmt::format("the {} is empty", what));
  }
  expect_all_visible(what, text);
  if (text.size() > kMostNameBytes || printable(text) != text || trim(text) != text ||
      text.starts_with('-')) {
    throw InputError(fmt::format(
        "the {} '{}' must be one line of at most {} bytes that starts with no '-' or space", what,
        printable(text, 60), kMostNameBytes));
  }
}

void expect_name(const std::string& what, const std::string& name) {
  expect_plain_line(what, name);
  if (name.find_first_of(",[]") != std::string::npos) {
    throw InputError(fmt::format(
        "the {} '{}' must hold no comma or square bracket, since those make a list of names", what,
        printable(name, 60)));
  }
  if (name == "." || name == "..") {
    throw InputError(fmt::format("the {} '{}' cannot stand in a URL", what, name));
  }
}

}  // namespace requal
