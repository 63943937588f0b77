#include "ethidx/endpoints/tally.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::endpoints;

namespace {

Opinion saying(uint8_t hash, BlockNumber head = 100) {
  return {.hash = {hash}, .head = head, .finalized = head - 20};
}

int winner(const std::vector<Opinion>& opinions, BlockNumber height) {
  return prevailing_hash(opinions, height).value_or(Hash32{})[0];
}

}  // namespace

TEST_CASE("more than half decide a hash, however long the other branch is") {
  CHECK(winner({}, 90) == 0);
  CHECK(winner({saying(1)}, 90) == 1);
  CHECK(winner({saying(2, 900), saying(1), saying(1)}, 90) == 1);
  CHECK(winner({saying(1), saying(2)}, 90) == 0);
  CHECK(winner({saying(1), saying(2), saying(3)}, 90) == 0);
}

TEST_CASE("a tie goes to a branch that has outgrown the other, unless that one holds the block final") {
  CHECK(winner({saying(1), saying(2, 103)}, 90) == 2);
  CHECK(winner({saying(1), saying(2, 102)}, 90) == 0);
  CHECK(winner({saying(1), saying(2, 900)}, 80) == 0);
  CHECK(winner({saying(1), saying(1), saying(2, 900), saying(3)}, 90) == 0);
}
