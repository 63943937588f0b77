#pragma once

#include <stdexcept>

#include "ethidx/base/guarded.hpp"
#include "ethidx/model/endpoint_access.hpp"

namespace ethidx::pool {

/// Ends a run. It is no Error, since those are often taken for an endpoint's failure and tried again.
class OutOfCalls : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The calls that this process may still make, to all endpoints of all chains.
class CallBudget {
 public:
  void limit_to(std::optional<int64_t> most) { state_.lock()->most = most; }
  /// Throws OutOfCalls, and spends none, if that many would pass the limit.
  void spend(int64_t calls);
  [[nodiscard]] int64_t left() const;

  /// Keeps count of the calls that go to a URL before it is in a pool, such as those that find its chain.
  void note_early_calls(const std::string& url, Methods methods);
  CallCounts take_early_calls(const std::string& url);

 private:
  struct State {
    std::optional<int64_t> most;
    int64_t spent = 0;
    std::map<std::string, CallCounts> early;
  };

  Guarded<State> state_;
};

CallBudget& call_budget();

/// The calls that one endpoint may get on a day, by UTC.
class DailyAllowance {
 public:
  using Time = std::chrono::system_clock::time_point;

  void configure(std::optional<int64_t> most) { most_ = most; }
  void spend(int64_t calls, Time now);
  /// All processes together are known to have made that many today.
  void raise_to(int64_t calls, Time now);

  [[nodiscard]] int64_t left(Time now) const;
  /// For calls that do not fit in what is left.
  [[nodiscard]] Refusal refusal(Time now) const;

 private:
  [[nodiscard]] int64_t spent(Time now) const;

  std::optional<int64_t> most_;
  std::chrono::sys_days day_;
  int64_t spent_ = 0;
};

}  // namespace ethidx::pool
