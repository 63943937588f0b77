#include "ethidx/chain/block_cadence.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::chain;

namespace {

struct Polling {
  double polls_for_each_block = 0;
  Duration longest_delay{};  ///< From a block's arrival to the poll that finds it, after the first few.
};

/// Polls every second unless the cadence rests. `arrival` says when each block comes.
Polling poll_chain(int64_t seconds_between_stamps, const std::function<Duration(int)>& arrival) {
  constexpr int blocks = 300;
  const Instant start = Instant() + 1000h;
  BlockCadence cadence(12s);
  Polling polling;
  int head = 0;
  for (Instant now = start; head < blocks; now = std::max(now + 1s, cadence.rests_until())) {
    for (; start + arrival(head + 1) <= now; ++head) {
      if (head > 10) polling.longest_delay = std::max(polling.longest_delay, now - start - arrival(head + 1));
    }
    const Hash32 hash{static_cast<uint8_t>(head), static_cast<uint8_t>(head >> 8)};
    cadence.note({.number = head, .hash = hash, .timestamp_s = head * seconds_between_stamps}, now);
    polling.polls_for_each_block += 1.0 / blocks;
  }
  return polling;
}

}  // namespace

TEST_CASE("a regular chain is polled little more than once for each block, and no later than before") {
  const Polling polling = poll_chain(12, [](int block) { return block * 12s + 300ms; });
  CHECK(polling.polls_for_each_block < 1.4);
  CHECK(polling.longest_delay <= 1s);
}

TEST_CASE("a block that comes late does not make the next ones late for long") {
  const Polling polling = poll_chain(12, [](int block) { return block * 12s + (block * 7 % 5) * 400ms; });
  CHECK(polling.polls_for_each_block < 1.6);
  CHECK(polling.longest_delay < 3s);
}

TEST_CASE("a chain that does not keep its pace is polled all the time") {
  CHECK(poll_chain(12, [](int block) { return block * 1500ms; }).longest_delay <= 1s);
  CHECK(poll_chain(1, [](int block) { return block * 7s; }).longest_delay <= 1s);
}
