#include "platform/secret.hpp"

#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal {

std::string read_secret(const fs::path& file, SecretLines lines) try {
  constexpr size_t kMostBytes = 64 * kKiB;
  constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
  const std::string bytes = read_file(file, kMostBytes + 1);
  const std::string_view secret =
      trim(std::string_view(bytes).substr(bytes.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0));
  const auto refusal = [&](const char* rule) {
    return InputError(printable(file.string()) + " must hold " + rule);
  };
  if (bytes.size() > kMostBytes) {
    throw refusal("a secret of at most 64 KiB");
  }
  if (secret.find('\0') != std::string_view::npos) {
    throw refusal("a secret with no zero byte; if it was saved as UTF-16, save it as UTF-8");
  }
  if (secret.empty() ||
      (lines == SecretLines::one && secret.find_first_of("\r\n") != std::string_view::npos)) {
    throw refusal("the secret alone, on one line");
  }
  return std::string(secret);
} catch (const std::system_error& error) {
  throw InputError(error.what());
}

}  // namespace requal
