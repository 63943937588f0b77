#pragma once

#include <chrono>
#include <stop_token>
#include <string>

namespace ethidx {

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = Clock::duration;

constexpr int64_t seconds_per_day = 86'400;

inline double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

/// Returns false if `stop` ended the wait.
bool sleep_for(Duration duration, const std::stop_token& stop);

/// `first`, doubled for each earlier try, up to `longest`.
Duration backoff(Duration first, int earlier_tries, Duration longest);

/// "0.4s", "12s", "3m 05s", "2h 10m", "4d 3h".
std::string format_duration(Duration duration);

}  // namespace ethidx
