#pragma once

#include <condition_variable>
#include <mutex>

#include "ethidx/base/time.hpp"

namespace ethidx {

/// Wakes threads. A waiter reads `rings` before it looks at what it waits for, so that it misses no ring.
class Bell {
 public:
  void ring() {
    const std::scoped_lock lock(mutex_);
    ++rings_;
    rung_.notify_all();
  }

  [[nodiscard]] uint64_t rings() const {
    const std::scoped_lock lock(mutex_);
    return rings_;
  }

  /// Returns when it has rung since `heard`, after `patience`, or when stopped.
  void wait(uint64_t heard, Duration patience, const std::stop_token& stop) const {
    std::unique_lock lock(mutex_);
    rung_.wait_for(lock, stop, patience, [&] { return rings_ != heard; });
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable_any rung_;
  uint64_t rings_ = 0;
};

}  // namespace ethidx
