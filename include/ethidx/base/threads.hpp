#pragma once

#include <exception>
#include <functional>
#include <future>
#include <thread>

#include "ethidx/base/guarded.hpp"
#include "ethidx/base/time.hpp"

namespace ethidx {

/// Stops a group of threads, when its parent is stopped or when one of them fails.
class StopGroup {
 public:
  explicit StopGroup(const std::stop_token& parent) : link_(parent, [this] { source_.request_stop(); }) {}

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }
  void stop() { source_.request_stop(); }
  /// The first failure is kept.
  void fail(const std::exception_ptr& failure);
  void rethrow_failure() const;
  /// Throws the failure, or else Cancelled, if the group has stopped.
  void check() const;

  /// Runs `work` on a new thread, which ends quietly on Cancelled and fails the group on any other exception.
  std::jthread spawn(std::function<void(const std::stop_token&)> work);
  /// Runs `work` every `interval` until the thread is destroyed, which does not cut a run of it short.
  std::jthread repeat(Duration interval, std::function<void()> work);

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> link_;
  Guarded<std::exception_ptr> failure_;
};

/// A token that is stopped after a time: for last words to a server that may be gone.
class Deadline {
 public:
  explicit Deadline(Duration patience)
      : timer_([source = source_, patience](const std::stop_token& stop) mutable {
          if (sleep_for(patience, stop)) source.request_stop();
        }) {}

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread timer_;
};

template <class Future>
bool is_ready(const Future& future) {
  return future.wait_for(0s) == std::future_status::ready;
}

}  // namespace ethidx
