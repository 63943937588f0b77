#include "signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "ethidx/base/time.hpp"

namespace ethidx::app {
namespace {

// `timeout` and some shells deliver one Ctrl-C twice.
constexpr auto same_keypress = 300ms;

std::atomic<int> first_signal = 0;
std::atomic<bool> child_has_terminal = false;

}  // namespace

std::stop_token watch_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t watched;
  sigemptyset(&watched);
  sigaddset(&watched, SIGINT);
  sigaddset(&watched, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &watched, nullptr);

  std::stop_source source;
  std::thread([watched, source]() mutable {
    Instant stopped_at;
    for (int signal = 0; sigwait(&watched, &signal) == 0;) {
      if (signal == SIGINT && child_has_terminal) continue;
      if (first_signal != 0 && Clock::now() - stopped_at > same_keypress) _exit(128 + signal);
      if (first_signal != 0) continue;
      first_signal = signal;
      stopped_at = Clock::now();
      source.request_stop();
    }
  }).detach();
  return source.get_token();
}

int stopping_signal() {
  return first_signal;
}

ChildHasTerminal::ChildHasTerminal() {
  child_has_terminal = true;
}

ChildHasTerminal::~ChildHasTerminal() {
  child_has_terminal = false;
}

}  // namespace ethidx::app
