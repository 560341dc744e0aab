#include "platform/log_writer.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "platform/clock.hpp"

namespace requal {
namespace {

// Returns what could not be written, as to a full disk or a closed pipe.
std::string_view write_log_bytes(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    if (const ssize_t count = ::write(fd, &bytes.front(), bytes.size()); count >= 0) {
      bytes.remove_prefix(count);
    } else if (pollfd room{.fd = fd, .events = POLLOUT}; errno == EAGAIN) {
      poll(&room, 1, 1000);
    } else if (errno != EINTR) {
      break;
    }
  }
  return bytes;
}

}  // namespace

struct LogWriter::Queue {
  size_t most_bytes = 0;
  std::mutex mutex;  // guards what follows
  std::condition_variable changed;
  std::string text;
  int64_t dropped = 0;
  int64_t untold = 0;  // dropped since `text` filled up
  bool is_closing = false;
  bool is_closed = false;

  void write_to(int fd) {
    std::unique_lock lock(mutex);
    while (!is_closing || !text.empty() || untold > 0) {
      changed.wait(lock, [&] { return is_closing || !text.empty() || untold > 0; });
      std::string bytes = std::exchange(text, {});
      if (untold > 0) {
        bytes += fmt::format("{} {} lines were dropped, since this log was not read\n",
                             format_time(unix_now_ms()), std::exchange(untold, 0));
      }
      lock.unlock();
      const auto lost = std::ranges::count(write_log_bytes(fd, bytes), '\n');
      lock.lock();
      dropped += lost;
    }
    is_closed = true;
    changed.notify_all();
  }
};

LogWriter::LogWriter(int fd, size_t most_queued_bytes) : queue_(std::make_shared<Queue>()) {
  queue_->most_bytes = most_queued_bytes;
  std::thread([queue = queue_, fd] { queue->write_to(fd); }).detach();
}

LogWriter::~LogWriter() {
  std::unique_lock lock(queue_->mutex);
  queue_->is_closing = true;
  queue_->changed.notify_all();
  queue_->changed.wait_for(lock, Seconds(2), [&] { return queue_->is_closed; });
}

void LogWriter::write(const std::string& line) {
  const std::scoped_lock lock(queue_->mutex);
  if (queue_->untold > 0 || queue_->text.size() + line.size() >= queue_->most_bytes) {
    ++queue_->dropped;
    ++queue_->untold;
  } else {
    queue_->text += line + '\n';
  }
  queue_->changed.notify_all();
}

int64_t LogWriter::dropped_lines() const {
  const std::scoped_lock lock(queue_->mutex);
  return queue_->dropped;
}

LogWriter& service_log() {
  static LogWriter log(STDERR_FILENO);
  return log;
}

}  // namespace requal
