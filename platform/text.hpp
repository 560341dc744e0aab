#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace requal {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
// Splits at any of `separators`, and drops empty pieces.
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& pieces, std::string_view separator = ", ");
std::string replace_all(std::string text, std::string_view from, std::string_view to);
bool contains(std::string_view text, std::string_view piece);
bool is_one_of(std::string_view word, const Strings& words);

// The whole text must be one finite number.
std::optional<double> parse_number(std::string_view text);

// Replaces each byte that is not part of valid UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view bytes);
// One line that is safe on a terminal and in XML: control characters become spaces.
std::string printable(std::string_view bytes, size_t max_bytes = 2000);
// The last lines of a tool's output, as one printable line.
std::string last_lines(std::string_view output, size_t count = 3);
// For showing a command that a person can paste. Nothing here ever runs a shell.
std::string shell_words(const Strings& words);

// Whether one word could be a slip for the other.
bool is_near(std::string_view word, std::string_view other);
// "unknown key 'sise'; did you mean 'size'?", or a list of the choices when none is near.
std::string unknown_word(std::string_view what, std::string_view word, const Strings& known);

}  // namespace requal
