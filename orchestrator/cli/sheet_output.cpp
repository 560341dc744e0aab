#include "orchestrator/cli/sheet_output.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "platform/error.hpp"

namespace requal::cli {

void write_output(const fs::path& file, std::string_view bytes) {
  std::error_code absent;
  if (fs::exists(file, absent) && !fs::is_regular_file(file, absent)) {
    throw InputError(file.string() + " is not a plain file");
  }
  try {
    write_file(fs::weakly_canonical(fs::absolute(file)), bytes);
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("cannot write {}: {}", file.string(), error.code().message()));
  }
}

ExitStatus put_sheet(const Session& session, const std::string& csv, const std::string& file) {
  const int64_t rows = std::ranges::count(csv, '\n') - 1;
  // With no byte order mark, Excel takes a file to be in the local code page.
  const bool is_ascii = std::ranges::all_of(csv, [](unsigned char each) { return each < 0x80; });
  const std::string saved = (is_ascii ? "" : "\xEF\xBB\xBF") + csv;
  if (file.empty() || file == "-") {
    return session.print(json::object{{"rows", rows}, {"csv", csv}}, saved);
  }
  write_output(file, saved);
  return session.print(json::object{{"rows", rows}, {"file", file}},
                       fmt::format("Rows written to {}: {}.\n", printable(file), rows));
}

}  // namespace requal::cli
