#include "platform/file.hpp"

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "platform/error.hpp"
#include "platform/text.hpp"

namespace requal {

void UniqueFd::reset() {
  if (fd_ >= 0) {
    close(std::exchange(fd_, -1));
  }
}

UniqueFd open_file(const fs::path& path, int flags) {
  UniqueFd fd(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!fd) {
    throw_errno("cannot open " + path.string());
  }
  return fd;
}

void write_all(int fd, std::string_view bytes, const fs::path& name) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, &bytes.front(), bytes.size());
    if (written < 0 && errno != EINTR) {
      throw_errno("cannot write " + name.string());
    }
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

std::string read_file(const fs::path& path, size_t max_bytes) {
  const UniqueFd fd = open_file(path, O_RDONLY);
  std::string bytes;
  std::array<char, 64 * kKiB> buffer;
  while (bytes.size() < max_bytes) {
    const size_t wanted = std::min(buffer.size(), max_bytes - bytes.size());
    const ssize_t count = read(fd.get(), buffer.data(), wanted);
    if (count == 0) {
      break;
    }
    if (count < 0 && errno != EINTR) {
      throw_errno("cannot read " + path.string());
    }
    bytes.append(buffer.data(), std::max<ssize_t>(count, 0));
  }
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  if (path.has_parent_path()) {
    fs::create_directories(path.parent_path());
  }
  const fs::path partial = fmt::format("{}.{}.partial", path.string(), gettid());
  try {
    const UniqueFd fd = open_file(partial, O_WRONLY | O_CREAT | O_TRUNC);
    write_all(fd.get(), bytes, path);
    if (fdatasync(fd.get()) != 0) {
      throw_errno("cannot write " + path.string());
    }
    fs::rename(partial, path);
  } catch (const std::system_error&) {
    unlink(partial.c_str());
    throw;
  }
}

std::optional<std::string> read_attribute(const fs::path& path) {
  try {
    return std::string(trim(read_file(path, 4 * kMiB)));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

std::optional<double> read_number_attribute(const fs::path& path) {
  const std::string text = read_attribute(path).value_or("");
  return parse_number(text.substr(0, text.find_first_of(" :")));
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    entries.push_back(at->path());
  }
  std::ranges::sort(entries);
  return entries;
}

TempDir::TempDir(const fs::path& parent) {
  std::string name = fs::absolute(parent / "requal-tmp-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw_errno("cannot make a folder in " + parent.string());
  }
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

UniqueFd lock_file(const fs::path& path, const Deadline& deadline, const std::stop_token& stop) {
  UniqueFd fd = open_file(path, O_RDWR | O_CREAT);
  while (flock(fd.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      throw_errno("cannot lock " + path.string());
    }
    if (deadline.passed() || !sleep_for(Seconds(0.02), stop)) {
      throw TimeoutError("another process holds " + path.string());
    }
  }
  return fd;
}

}  // namespace requal
