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
  thread_ = std::jthread([this, signals](const std::stop_token& leaving) {
    const std::stop_callback wake(leaving, [self = pthread_self()] { pthread_kill(self, SIGINT); });
    for (int signal = 0; signal = sigwaitinfo(&signals, nullptr), !leaving.stop_requested();) {
      if (signal > 0 && (!has_given_token_ || (signal != SIGINT && hangups_kill_))) {
        std::signal(signal, SIG_DFL);  // a shell starts a background job with Ctrl-C ignored
        pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
        raise(signal);
      } else if (signal > 0) {
        source_.request_stop();
      }
    }
  });
}

std::stop_token InterruptWatcher::token() {
  has_given_token_ = true;
  return source_.get_token();
}

}  // namespace requal
