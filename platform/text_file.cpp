#include "platform/text_file.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <iconv.h>

#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal {
namespace {

std::string to_utf8(std::string bytes, const char* encoding, const fs::path& path) {
  std::string text(bytes.size() * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  text.resize(text.size() - out_left);
  if (in_left != 0) {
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
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    text = to_utf8(text, "UTF-16", path);
  } else if (text.starts_with("\xEF\xBB\xBF")) {
    text.erase(0, 3);
  }
  if (contains(text, std::string_view("\0", 1))) {
    throw InputError(path.string() + ": this is not a text file; save it as UTF-8 text");
  }
  if (valid_utf8(text) != text) {
    text = to_utf8(text, "WINDOWS-1252", path);
  }
  text = replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n");
  const std::string_view no_break_space = "\xC2\xA0";
  return replace_all(std::move(text), no_break_space, " ");
}

}  // namespace requal
