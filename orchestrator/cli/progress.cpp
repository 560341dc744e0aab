#include "orchestrator/cli/progress.hpp"

#include <iostream>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "orchestrator/cli/session.hpp"

namespace requal::cli {
namespace {

constexpr const char* kClearLine = "\r\033[K";

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 10 ? size.ws_col : 80;
}

std::string time_left_text(Seconds left) {
  return left >= Seconds(1) ? "about " + format_duration(left) + " left" : "";
}

}  // namespace

Progress::Progress(std::string label)
    : label_(std::move(label)), live_(label_.empty() && is_terminal(STDERR_FILENO)) {
  if (live_) {
    ticker_ = std::jthread([this](const std::stop_token& stop) {
      while (sleep_for(Seconds(0.5), stop)) {
        const std::scoped_lock lock(mutex_);
        redraw();
      }
    });
  }
}

void Progress::close() {
  if (ticker_.joinable()) {
    ticker_ = {};
    std::cerr << kClearLine << (lines_shown_ > 1 ? "\n" : "");
  }
}

void Progress::show(const ProgressState& state) {
  const std::scoped_lock lock(mutex_);
  running_ = state.running;
  end_ = Deadline(Seconds(state.left_s));
  for (lines_shown_ = std::max(lines_shown_, state.skipped); lines_shown_ < state.line_count();
       ++lines_shown_) {
    const ProgressLine& line = state.lines.at(lines_shown_ - state.skipped);
    const std::string left = live_ ? "" : time_left_text(Seconds(line.left_s));
    print_line(line.text + (left.empty() ? "" : " (" + left + ")"));
  }
}

void Progress::note(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  print_line(text);
}

void Progress::print_line(const std::string& text) {
  std::cerr << (live_ ? kClearLine : "") + printable(label_.empty() ? text : label_ + ": " + text) +
                   "\n";
  if (live_) {
    redraw();
  }
}

void Progress::redraw() {
  const std::string left = time_left_text(end_.left());
  const std::string line = fmt::format("[{}{}] {}", format_duration(stopwatch_.elapsed()),
                                       left.empty() ? "" : ", " + left, join(running_, "; "));
  std::cerr << kClearLine + printable(line, terminal_columns() - 4) << std::flush;
}

}  // namespace requal::cli
