#pragma once

#include <stop_token>

namespace ethidx::cli {

/// From now on SIGINT and SIGTERM request a stop, and a second one ends the process at once.
/// SIGHUP requests a reload, or a stop if the terminal has closed.
/// Call it before any thread is started.
std::stop_token watch_signals();

/// The signal that requested the stop, or 0.
int stopping_signal();

/// Whether a reload has been requested since the last call.
bool take_reload_request();

/// While one exists, Ctrl-C is meant for a child that has the terminal.
class ChildHasTerminal {
 public:
  ChildHasTerminal();
  ~ChildHasTerminal();
  ChildHasTerminal(const ChildHasTerminal&) = delete;
  ChildHasTerminal& operator=(const ChildHasTerminal&) = delete;
};

}  // namespace ethidx::cli
