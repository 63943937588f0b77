#include <catch2/catch.hpp>
#include <map>

#include "ethidx/pool/learned_limit.hpp"
#include "ethidx/pool/rate_limiter.hpp"

using namespace ethidx;
using namespace ethidx::pool;

namespace {

/// Asks as widely as allowed, `requests` times, of a server with that limit. Returns the refusals.
int refusals_while_asking(LearnedLimit& limit, int64_t real_limit, int requests, bool sparse = false) {
  int refusals = 0;
  for (; requests > 0; --requests) {
    const int64_t size = limit.allowed().value_or(1'000'000);
    size <= real_limit ? limit.served(size, sparse) : (limit.refused(size), void(++refusals));
  }
  return refusals;
}

struct Outcome {
  int64_t served = 0;
  int64_t refused = 0;
  int64_t busiest_second = 0;
};

/// A client that always has a call to make, against a server that serves `per_second` in each clock second.
Outcome simulate(RateLimiter& limiter, int64_t per_second, Duration length) {
  Outcome outcome;
  const Instant start = Instant() + 1000h;
  std::map<int64_t, int64_t> calls_by_second;
  for (Instant now = start; now < start + length; now += 1ms) {
    if (limiter.take_turn(1, now) > 0s) continue;
    const int64_t calls = ++calls_by_second[(now - start) / 1s];
    outcome.busiest_second = std::max(outcome.busiest_second, calls);
    calls <= per_second ? limiter.served(1, now) : limiter.refused(std::nullopt, now);
    ++(calls <= per_second ? outcome.served : outcome.refused);
  }
  return outcome;
}

}  // namespace

TEST_CASE("an unstated limit is found closely, with few refusals") {
  const int64_t real_limit = GENERATE(1, 10, 777, 50'000);
  LearnedLimit limit;
  CHECK(refusals_while_asking(limit, real_limit, 2000) < 35);
  CHECK(limit.known() <= real_limit);
  CHECK(limit.known() >= real_limit * 7 / 8);
}

TEST_CASE("a stated limit is kept, and tried again only rarely") {
  LearnedLimit limit;
  limit.refused(5000, 100);
  CHECK(refusals_while_asking(limit, 100, 500, true) == 0);
  CHECK(limit.known() == 100);
  refusals_while_asking(limit, 1000, 200);
  CHECK(limit.known() > 500);
}

TEST_CASE("a limit that was really on results grows at once where logs are sparse") {
  LearnedLimit limit;
  refusals_while_asking(limit, 10, 3000);
  refusals_while_asking(limit, 100'000, 20, true);
  CHECK(limit.known() > 10'000);
}

TEST_CASE("a configured rate is used nearly in full and never exceeded") {
  RateLimiter limiter;
  limiter.configure(20);
  const Outcome outcome = simulate(limiter, 1000, 30s);
  CHECK(outcome.busiest_second <= 20);
  CHECK(outcome.served > 30 * 19);
}

TEST_CASE("an unstated rate is learned, and then seldom met") {
  const int64_t per_second = GENERATE(5, 50, 400);
  RateLimiter limiter;
  const Outcome outcome = simulate(limiter, per_second, 120s);
  CHECK(outcome.served > 120 * per_second * 8 / 10);
  CHECK(outcome.refused < 40);
}

TEST_CASE("a learned rate climbs back when the limit is lifted") {
  RateLimiter limiter;
  limiter.restore(5, Instant() + 1000h);
  simulate(limiter, 1000, 30s);
  CHECK(limiter.learned() > 200);
}

TEST_CASE("a stated wait is kept, and one refusal alone sets no rate") {
  RateLimiter limiter;
  const Instant now = Instant() + 1000h;
  limiter.refused(30s, now);
  CHECK(limiter.take_turn(1, now + 29s) == 1s);
  CHECK(limiter.take_turn(1, now + 30s) == 0s);
  CHECK_FALSE(limiter.learned());
}

TEST_CASE("a trial that fails just after a sparse reply only delays the growth") {
  LearnedLimit limit;
  refusals_while_asking(limit, 10, 3000);
  CHECK(refusals_while_asking(limit, 10, 2, true) == 1);
  refusals_while_asking(limit, 100'000, 25, true);
  CHECK(limit.known() > 10'000);
}
