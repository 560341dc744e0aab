#pragma once
#include <atomic>
#include <stop_token>
#include <thread>

namespace requal {

// Turns a closed pipe into an error. Make it before any other thread, which must inherit its signal
// mask.
class InterruptWatcher {
 public:
  InterruptWatcher();

  // From now on Ctrl-C, SIGTERM and SIGHUP only request this stop. Until it is asked for they end
  // the program, so that none is swallowed.
  [[nodiscard]] std::stop_token token();

  // From now on, SIGTERM and SIGHUP end the program at once, with nothing undone.
  void let_hangups_kill() { hangups_kill_ = true; }

 private:
  std::atomic<bool> has_given_token_ = false;
  std::atomic<bool> hangups_kill_ = false;
  std::stop_source source_;
  std::jthread thread_;
};

}  // namespace requal
