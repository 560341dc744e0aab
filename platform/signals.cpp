#include "platform/signals.hpp"

#include <csignal>

#include <pthread.h>

namespace requal {

InterruptWatcher::InterruptWatcher() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) {  // nohup asks us to carry on
    sigaddset(&signals, SIGHUP);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  thread_ = std::jthread([signals, source = source_](const std::stop_token& leaving) {
    const timespec tick{.tv_nsec = 20'000'000};
    while (!leaving.stop_requested()) {
      if (sigtimedwait(&signals, nullptr, &tick) > 0) {
        source.request_stop();
      }
    }
  });
}

}  // namespace requal
