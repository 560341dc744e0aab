#include "platform/line_stream.hpp"

#include <array>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "platform/error.hpp"

namespace requal {
namespace {

constexpr Seconds kLongestStreamPoll{1};

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

void await(int fd, short events, const Deadline& deadline) {
  pollfd wanted{.fd = fd, .events = events};
  if (poll(&wanted, 1, deadline.poll_ms(kLongestStreamPoll)) > 0 &&
      (wanted.revents & events) == 0) {
    throw StreamClosed("the other end hung up");
  }
}

template <class Call>
UniqueFd unix_socket(const fs::path& path, Call call) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.native().size() >= sizeof address.sun_path) {
    throw std::runtime_error("too long for a socket's path: " + path.string());
  }
  path.native().copy(address.sun_path, sizeof address.sun_path);
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (call(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  return fd;
}

}  // namespace

void LineBuffer::add(std::string_view bytes) {
  bytes_.erase(0, start_).append(bytes);
  searched_ -= start_;
  start_ = 0;
}

std::optional<std::string> LineBuffer::next_line() {
  const size_t end = bytes_.find('\n', searched_);
  if (end == std::string::npos) {
    searched_ = bytes_.size();
    return std::nullopt;
  }
  std::string line = bytes_.substr(start_, end - start_);
  start_ = searched_ = end + 1;
  return line;
}

LineStream::LineStream(UniqueFd fd) : fd_(std::move(fd)) { fcntl(fd_.get(), F_SETFL, O_NONBLOCK); }

void LineStream::send(std::string_view line, const Deadline& deadline) {
  send_bytes(std::string(line) + "\n", deadline);
}

void LineStream::send_bytes(std::string_view bytes, const Deadline& deadline) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd_.get(), &bytes.front(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (!should_retry()) {
      throw StreamClosed("the other end hung up");
    } else if (deadline.passed()) {
      throw TimeoutError("the other end stopped reading");
    } else {
      await(fd_.get(), POLLOUT, deadline);
    }
  }
}

std::string LineStream::receive_bytes(const Deadline& deadline) {
  std::array<char, 64 * kKiB> buffer;
  while (true) {
    const ssize_t count = read(fd_.get(), buffer.data(), buffer.size());
    if (count > 0) {
      return {buffer.data(), static_cast<size_t>(count)};
    }
    if (count == 0 || !should_retry()) {
      throw StreamClosed("the other end hung up");
    }
    if (deadline.passed()) {
      return {};
    }
    await(fd_.get(), POLLIN, deadline);
  }
}

std::optional<std::string> LineStream::receive(const Deadline& deadline) {
  while (true) {
    if (auto line = lines_.next_line()) {
      return line;
    }
    if (lines_.rest().size() > kMaxLineBytes) {
      lines_ = {};
      throw StreamClosed("the other end sent a line past the limit");
    }
    const std::string bytes = receive_bytes(deadline);
    if (bytes.empty()) {
      return std::nullopt;
    }
    lines_.add(bytes);
  }
}

UniqueFd listen_unix(const fs::path& path) {
  unlink(path.c_str());
  UniqueFd fd = unix_socket(path, bind);
  if (!fd || listen(fd.get(), 16) != 0) {
    throw_errno("cannot listen on " + path.string());
  }
  return fd;
}

UniqueFd connect_unix(const fs::path& path) { return unix_socket(path, connect); }

}  // namespace requal
