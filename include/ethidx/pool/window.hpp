#pragma once

#include <map>
#include <tuple>

#include "ethidx/model/endpoint_access.hpp"

namespace ethidx::pool {

/// This many workers may share an endpoint, however small its window is.
constexpr int least_sharers = 4;

/// How many workers an endpoint can keep busy. It grows with each reply that comes as quickly as such
/// replies have before, and shrinks by one with each that does not.
class Window {
 public:
  /// `sharers` is how many workers were using the endpoint. `takes_few_calls` is said of a worker's slice.
  void answered(const Served& served, int sharers, bool takes_few_calls);
  /// For a request that had to wait for the rate limit: more workers would only wait too.
  void held_back() { size_ = std::max(1, size_ - 1); }
  void refused() {
    size_ = 1;
    calls_since_refusal_ = 0;
  }

  [[nodiscard]] int size() const { return size_; }

 private:
  /// The orders of magnitude of a request's calls, blocks and reply, since those decide how long it takes.
  using Kind = std::tuple<int, int, int>;

  std::map<Kind, Duration> usual_times_;
  int size_ = 1;
  int64_t calls_since_refusal_ = 0;
};

}  // namespace ethidx::pool
