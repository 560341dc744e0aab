#pragma once
// For tests only.
#include <functional>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "platform/error.hpp"
#include "platform/file.hpp"
#include "platform/locations.hpp"

namespace requal {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Scratch {
 public:
  [[nodiscard]] const fs::path& path() const { return dir_.path(); }
  [[nodiscard]] fs::path operator/(const std::string& name) const { return dir_.path() / name; }

  fs::path write(const std::string& name, std::string_view text) const {
    write_file(*this / name, text);
    return *this / name;
  }
  fs::path script(const std::string& name, const std::string& body) const {
    fs::permissions(write(name, "#!/bin/sh\n" + body + "\n"), fs::perms::owner_all);
    return *this / name;
  }

 private:
  TempDir dir_;
};

inline std::string slurp(const fs::path& path) { return read_file(path, 256 * kMiB); }

// The message of the error that `action` throws, or a text that matches no expectation.
template <class Error = InputError>
std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

// The value, or an exception that fails the test.
template <class T>
T must(std::optional<T> value) {
  if (!value) {
    throw std::logic_error("expected a value");
  }
  return std::move(*value);
}

inline fs::path reference_data() { return environment("REQUAL_REFERENCE_DATA"); }

}  // namespace requal

#define REQUIRE_REFERENCE_DATA()                                                 \
  if (reference_data().empty()) {                                                \
    ASSERT_NE(environment("CI"), "true") << "CI must set REQUAL_REFERENCE_DATA"; \
    GTEST_SKIP() << "skipped, since REQUAL_REFERENCE_DATA is not set";           \
  }
