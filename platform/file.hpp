#pragma once
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "platform/clock.hpp"

namespace requal {

namespace fs = std::filesystem;

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset();

 private:
  int fd_ = -1;
};

// These throw std::system_error, naming the path.
UniqueFd open_file(const fs::path& path, int flags);
void write_all(int fd, std::string_view bytes, const fs::path& name);
// At most the first `max_bytes`.
std::string read_file(const fs::path& path, size_t max_bytes);
// A reader sees the old content or the new, whenever the writer dies. Makes parent folders.
void write_file(const fs::path& path, std::string_view bytes);

// A sysfs or procfs value, trimmed; nothing if it is absent or the read fails.
std::optional<std::string> read_attribute(const fs::path& path);
// The same, for the number that opens a value such as "16.0 GT/s PCIe".
std::optional<double> read_number_attribute(const fs::path& path);
// Sorted; empty if the folder cannot be read.
std::vector<fs::path> list_folder(const fs::path& folder);

// A private folder, removed with all it holds.
class TempDir {
 public:
  explicit TempDir(const fs::path& parent = fs::temp_directory_path());
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// An exclusive lock that lasts as long as the descriptor. Throws TimeoutError.
UniqueFd lock_file(const fs::path& path, const Deadline& deadline,
                   const std::stop_token& stop = {});

}  // namespace requal
