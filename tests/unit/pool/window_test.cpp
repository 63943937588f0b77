#include "ethidx/pool/window.hpp"

#include <catch2/catch.hpp>

#include "ethidx/pool/call_budget.hpp"

using namespace ethidx;
using namespace ethidx::pool;

namespace {

/// Where a window ends up, against an endpoint that works on `capacity` requests at once and queues the rest.
int settled_window(int capacity, int most_workers, bool takes_few_calls = false) {
  Window window;
  for (int reply = 0; reply < 1000; ++reply) {
    const int workers = std::clamp(window.size(), least_sharers, most_workers);
    window.answered({.latency = 200ms * std::max(capacity, workers) / capacity}, workers, takes_few_calls);
  }
  return window.size();
}

}  // namespace

TEST_CASE("a window grows until replies take about twice as long") {
  CHECK(settled_window(5, 100) >= 10);
  CHECK(settled_window(5, 100) <= 13);
  CHECK(settled_window(5, 100, true) <= 13);
  CHECK(settled_window(1000, 100) >= 100);
}

TEST_CASE("a window does not grow far past the workers that use it") {
  CHECK(settled_window(1000, 6) == 12);
  CHECK(settled_window(1000, 6, true) == 18);
}

TEST_CASE("a wider search or a larger reply may take longer without being slow") {
  Window window;
  window.answered({.latency = 50ms, .bytes = 100, .blocks = 1}, 8, false);
  Served many_calls{.latency = 50ms};
  many_calls.calls = 128;
  window.answered(many_calls, 8, false);
  window.answered({.latency = 2s, .bytes = 100, .blocks = 100'000}, 8, false);
  window.answered({.latency = 2s, .bytes = 3'000'000, .blocks = 1}, 8, false);
  CHECK(window.size() == 11);
  window.answered({.latency = 2s, .bytes = 100, .blocks = 1}, 8, false);
  CHECK(window.size() == 10);
  window.refused();
  CHECK(window.size() == 1);
  window.answered({.latency = 50ms, .bytes = 100, .blocks = 1}, 8, false);
  CHECK(window.size() == 1);
}

TEST_CASE("a budget refuses the request that would pass it, and none before") {
  CallBudget budget;
  budget.limit_to(10);
  budget.spend(7);
  CHECK_THROWS_AS(budget.spend(4), OutOfCalls);
  budget.spend(3);
  CHECK(budget.left() == 0);
}

TEST_CASE("a day's allowance counts other processes' calls, and starts again at midnight UTC") {
  const DailyAllowance::Time evening = std::chrono::sys_days(std::chrono::days(20'000)) + 23h;
  DailyAllowance allowance;
  allowance.configure(100);
  allowance.spend(30, evening);
  allowance.raise_to(20, evening);
  CHECK(allowance.left(evening) == 70);
  allowance.raise_to(120, evening);
  CHECK(allowance.left(evening + 59min) == 0);
  CHECK(allowance.refusal(evening).wait == 1h);
  CHECK(allowance.left(evening + 1h) == 100);
}
