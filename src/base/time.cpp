#include "ethidx/base/time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace ethidx {

bool sleep_for(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

Duration backoff(Duration first, int earlier_tries, Duration longest) {
  return std::min(first * (int64_t{1} << std::clamp(earlier_tries, 0, 20)), longest);
}

std::string format_duration(Duration duration) {
  const int64_t seconds = duration / 1s;
  if (seconds < 10) return fmt::format("{:.1f}s", to_seconds(duration));
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m {:02}s", seconds / 60, seconds % 60);
  if (seconds < 86400) return fmt::format("{}h {:02}m", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d {}h", seconds / 86400, seconds / 3600 % 24);
}

}  // namespace ethidx
