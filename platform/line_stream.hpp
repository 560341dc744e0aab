#pragma once
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "platform/clock.hpp"
#include "platform/file.hpp"

namespace requal {

// Cuts a stream of bytes into lines.
class LineBuffer {
 public:
  void add(std::string_view bytes);
  std::optional<std::string> next_line();
  // What follows the last line end.
  [[nodiscard]] std::string_view rest() const { return std::string_view(bytes_).substr(start_); }

 private:
  std::string bytes_;
  size_t start_ = 0;
  size_t searched_ = 0;
};

class StreamClosed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Lines in both directions over a socket or a serial port. The process must ignore SIGPIPE.
class LineStream {
 public:
  static constexpr size_t kMaxLineBytes = 4 * kMiB;

  explicit LineStream(UniqueFd fd);

  // Throws StreamClosed or TimeoutError.
  void send(std::string_view line, const Deadline& deadline);
  void send_bytes(std::string_view bytes, const Deadline& deadline);
  // Nothing at the deadline. Throws StreamClosed, also for a line past the limit.
  std::optional<std::string> receive(const Deadline& deadline);
  // Whatever arrives first, past any line buffer; empty at the deadline. Throws StreamClosed.
  std::string receive_bytes(const Deadline& deadline);

  [[nodiscard]] int fd() const { return fd_.get(); }

 private:
  UniqueFd fd_;
  LineBuffer lines_;
};

UniqueFd listen_unix(const fs::path& path);
// An empty descriptor if nothing listens there.
UniqueFd connect_unix(const fs::path& path);

}  // namespace requal
