#include "ethidx/endpoints/sampling.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::endpoints;

namespace {

RangeSet sample_of(const RangeSet& blocks, const RangeSet& with_rows, uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto first_with_rows = [&](const std::vector<BlockRange>& ranges) {
    RangeSet found;
    for (const BlockRange range : ranges) found.add(with_rows.within({range}).first(1));
    return found;
  };
  return draw_sample(blocks, 64, first_with_rows, random);
}

RangeSet every(int64_t step, BlockNumber last) {
  RangeSet blocks;
  for (BlockNumber block = step; block <= last; block += step) blocks.add(BlockRange{block, block});
  return blocks;
}

}  // namespace

TEST_CASE("a sample has 64 of the blocks, half of them with rows, whichever kind is rare") {
  const uint64_t seed = GENERATE(range(1, 11));
  const RangeSet blocks{{1, 4'000'000}, {6'000'000, 10'000'000}};
  const RangeSet sparse = every(50'000, 10'000'000);
  RangeSet dense{{1, 1000}};
  dense.remove(every(8, 1000));
  for (const auto& [among, with_rows] : {std::pair(blocks, sparse), std::pair(RangeSet{{1, 1000}}, dense)}) {
    const RangeSet sample = sample_of(among, with_rows, seed);
    CHECK(sample.within(among).block_count() == 64);
    CHECK(sample.within(with_rows).block_count() == 32);
  }
}

TEST_CASE("a sample is full with blocks of one kind, is all of a few, and is never the same") {
  const RangeSet blocks{{1, 65}};
  CHECK(sample_of(blocks, blocks, 1).block_count() == 64);
  CHECK(sample_of(blocks, {}, 1).block_count() == 64);
  CHECK(sample_of({{1, 30}}, {}, 1) == RangeSet{{1, 30}});
  CHECK(sample_of({{1, 9999}}, {}, 1) != sample_of({{1, 9999}}, {}, 2));
}
