#pragma once

#include <functional>
#include <thread>

namespace ethidx::cli {

/// Tells systemd what the process is doing and when it stops, and feeds its watchdog for as long as every
/// Heartbeat beats. Outside a service it does nothing.
class ServiceReporter {
 public:
  explicit ServiceReporter(const std::stop_token& stop);

 private:
  std::jthread reporting_;
  std::stop_callback<std::function<void()>> when_stopped_;
};

/// Start-up, or a reload, is over.
void announce_ready();
void announce_reloading();

}  // namespace ethidx::cli
