#pragma once
#include <mutex>
#include <thread>

#include "orchestrator/validation/progress.hpp"

namespace requal::cli {

// Shows a run on standard error: its lines and, on a terminal, one more that is kept up to date
// with what is running and the time left. As an Observer, it shows work of this process.
class Progress final : public Observer {
 public:
  // With a `label`, it is one of several, and only prints lines that start with that.
  explicit Progress(std::string label = "");
  ~Progress() override { close(); }

  void stage(const std::string& text) override { tracker_.stage(text); }
  void job_known(const Job& job, const RunRecord& so_far) override {
    tracker_.job_known(job, so_far);
  }
  void event(const RunEvent& event) override { tracker_.event(event); }

  // Prints the lines that it has not printed yet.
  void show(const ProgressState& state);
  // A line of the command's own, between those of a state.
  void note(const std::string& text);
  // Clears the live line, before the result is printed.
  void close();

 private:
  void print_line(const std::string& text);
  void redraw();

  std::string label_;
  bool live_;
  Stopwatch stopwatch_;
  ProgressTracker tracker_{std::bind_front(&Progress::show, this)};
  std::mutex mutex_;  // guards what follows, and standard error
  int64_t lines_shown_ = 0;
  Strings running_;
  Deadline end_{Seconds(0)};
  std::jthread ticker_;
};

}  // namespace requal::cli
