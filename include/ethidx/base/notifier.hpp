#pragma once

#include <condition_variable>
#include <mutex>

#include "ethidx/base/time.hpp"

namespace ethidx {

/// Wakes threads. A waiter reads `count` before it checks its condition, so that it misses no notification.
class Notifier {
 public:
  void notify() {
    const std::scoped_lock lock(mutex_);
    ++count_;
    notified_.notify_all();
  }

  /// How often `notify` has been called.
  [[nodiscard]] uint64_t count() const {
    const std::scoped_lock lock(mutex_);
    return count_;
  }

  /// Returns once the count is no longer `seen`, after `patience`, or when stopped.
  void wait(uint64_t seen, Duration patience, const std::stop_token& stop) const {
    std::unique_lock lock(mutex_);
    notified_.wait_for(lock, stop, patience, [&] { return count_ != seen; });
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable_any notified_;
  uint64_t count_ = 0;
};

}  // namespace ethidx
