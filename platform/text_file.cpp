#include "platform/text_file.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <iconv.h>

#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal {
namespace {

// Converts as far as `bytes` are text in that encoding, and returns whether all were.
bool convert_to_utf8(std::string& bytes, const char* encoding, std::string& text) {
  text.clear();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return false;
  }
  std::array<char, 64 * kKiB> piece;
  char* in = bytes.data();
  size_t in_left = bytes.size();
  for (bool is_piece_full = true; is_piece_full;) {
    char* out = piece.data();
    size_t room = piece.size();
    is_piece_full = iconv(converter, &in, &in_left, &out, &room) == SIZE_MAX && errno == E2BIG;
    text.append(piece.data(), out);
  }
  iconv_close(converter);
  return in_left == 0;
}

// A byte order mark decides. With none, the file is in the first encoding that iconv accepts.
std::string decoded_text(std::string bytes, const fs::path& path) {
  std::vector encodings{"UTF-8", "WINDOWS-1252"};
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    encodings = {"UTF-16"};
  } else if (bytes.starts_with("\xEF\xBB\xBF")) {
    encodings = {"UTF-8"};
    bytes.erase(0, 3);
  }
  std::string text;
  const bool is_whole = std::ranges::any_of(
      encodings, [&](const char* each) { return convert_to_utf8(bytes, each, text); });
  if (contains(text, std::string_view("\0", 1))) {
    throw InputError(path.string() + ": this is not a text file; save it as UTF-8 text");
  }
  if (!is_whole) {
    throw InputError(fmt::format("{}:{}: this is not text; save the file as UTF-8", path.string(),
                                 std::ranges::count(text, '\n') + 1));
  }
  return text;
}

}  // namespace

std::string read_text_file(const fs::path& path, size_t max_bytes) {
  std::string text;
  try {
    text = read_file(path, max_bytes + 1);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  if (text.size() > max_bytes) {
    throw InputError(
        fmt::format("{}: larger than the limit of {} MiB", path.string(), max_bytes / kMiB));
  }
  text = decoded_text(std::move(text), path);
  text = replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n");
  const std::string_view no_break_space = "\xC2\xA0";
  return replace_all(std::move(text), no_break_space, " ");
}

}  // namespace requal
