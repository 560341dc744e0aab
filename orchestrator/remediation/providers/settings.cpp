#include "orchestrator/remediation/providers/settings.hpp"

#include <fmt/format.h>

namespace requal::providers {

fs::path file_at(const ConfigNode& settings, std::string_view key, const fs::path& folder) {
  const ConfigNode* given = settings.find(key);
  if (given == nullptr) {
    return {};
  }
  fs::path file = fs::absolute(folder / given->text());
  if (std::error_code absent; !fs::is_regular_file(file, absent)) {
    given->fail(fmt::format("{}: there is no file {}", key, printable(file.string())));
  }
  return file;
}

}  // namespace requal::providers
