#include "signals.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "ethidx/base/time.hpp"

namespace ethidx::cli {
namespace {

// `timeout` and some shells deliver one Ctrl-C twice.
constexpr auto same_keypress = 300ms;

std::atomic<int> first_signal = 0;
std::atomic<bool> child_has_terminal = false;
std::atomic<bool> reload_is_wanted = false;

bool has_terminal() {
  const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  return terminal >= 0 && close(terminal) == 0;
}

bool is_under_nohup() {
  struct sigaction inherited {};
  return sigaction(SIGHUP, nullptr, &inherited) == 0 && inherited.sa_handler == SIG_IGN;
}

}  // namespace

std::stop_token watch_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t watched;
  sigemptyset(&watched);
  sigaddset(&watched, SIGINT);
  sigaddset(&watched, SIGTERM);
  sigaddset(&watched, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &watched, nullptr);

  std::stop_source source;
  std::thread([watched, source, ends_with_terminal = has_terminal() && !is_under_nohup()]() mutable {
    Instant stopped_at;
    for (int signal = 0; sigwait(&watched, &signal) == 0;) {
      if (signal == SIGINT && child_has_terminal) continue;
      if (signal == SIGHUP && (first_signal != 0 || !ends_with_terminal || has_terminal())) {
        reload_is_wanted = true;
        continue;
      }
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

bool take_reload_request() {
  return reload_is_wanted.exchange(false);
}

ChildHasTerminal::ChildHasTerminal() {
  child_has_terminal = true;
}

ChildHasTerminal::~ChildHasTerminal() {
  child_has_terminal = false;
}

}  // namespace ethidx::cli
