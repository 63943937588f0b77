#include "service_manager.hpp"

#include <systemd/sd-daemon.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::cli {
namespace {

constexpr Duration between_reports = 1s;
constexpr size_t longest_status = 1000;

std::atomic<bool> is_ready = false;

void notify(const std::string& message) {
  sd_notify(0, message.c_str());
}

class Watchdog {
 public:
  Watchdog() {
    uint64_t microseconds = 0;
    if (sd_watchdog_enabled(0, &microseconds) > 0) limit_ = std::chrono::microseconds(microseconds);
  }

  [[nodiscard]] Duration between_checks() const {
    return limit_ ? std::min(between_reports, *limit_ / 10) : between_reports;
  }

  /// Feeds systemd's watchdog if every heartbeat has beaten since the last feeding. Returns the name of a
  /// loop that hangs, if one does.
  std::optional<std::string> check(const std::vector<Heartbeat::Reading>& heartbeats) {
    if (!limit_ || !is_ready) return std::nullopt;
    const auto slowest = std::ranges::min_element(heartbeats, {}, &Heartbeat::Reading::beat_at);
    if (slowest == heartbeats.end() || slowest->beat_at >= fed_at_) {
      fed_at_ = Clock::now();
      notify("WATCHDOG=1");
      return std::nullopt;
    }
    if (Clock::now() - slowest->beat_at < *limit_ / 2) return std::nullopt;
    return slowest->part + " is not responding";
  }

 private:
  std::optional<Duration> limit_;
  Instant fed_at_;
};

std::string activity_of(const std::vector<Heartbeat::Reading>& heartbeats) {
  std::vector<std::string> activities;
  for (const Heartbeat::Reading& heartbeat : heartbeats) {
    if (!heartbeat.activity.empty() && std::ranges::count(activities, heartbeat.activity) == 0)
      activities.push_back(heartbeat.activity);
  }
  if (activities.empty()) return is_ready ? "running" : "starting";
  return printable(join(activities, "; "), longest_status);
}

void keep_reporting(const std::stop_token& stop) {
  Watchdog watchdog;
  std::string last_status;
  do {
    const std::vector<Heartbeat::Reading> heartbeats = Heartbeat::readings();
    const std::optional<std::string> hung = watchdog.check(heartbeats);
    const std::string status = hung.value_or(activity_of(heartbeats));
    if (std::exchange(last_status, status) == status) continue;
    notify("STATUS=" + status);
    if (hung) log::error("{}; unless it recovers, systemd will start ethidx again", *hung);
  } while (sleep_for(watchdog.between_checks(), stop));
  notify("STATUS=");
}

}  // namespace

ServiceReporter::ServiceReporter(const std::stop_token& stop)
    : when_stopped_(stop, [] { notify("STOPPING=1"); }) {
  if (std::getenv("NOTIFY_SOCKET") != nullptr) reporting_ = std::jthread(keep_reporting);
}

void announce_ready() {
  notify("READY=1");
  is_ready = true;
}

void announce_reloading() {
  // The steady clock is CLOCK_MONOTONIC.
  notify(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", Clock::now().time_since_epoch() / 1us));
}

}  // namespace ethidx::cli
