#include "ethidx/endpoints/sampling.hpp"

#include <algorithm>
#include <set>

namespace ethidx::endpoints {
namespace {

// Among this many times the sample's size, even the rarer kind of block is likely to come up.
constexpr int64_t candidates_per_block = 8;

/// From each of `count` random blocks up to the next of them, or to the end of its range.
std::vector<BlockRange> random_stretches(const RangeSet& blocks, int64_t count, std::mt19937_64& random) {
  const int64_t total = blocks.block_count();
  std::set<int64_t> places;
  while (std::ssize(places) < std::min(count, total))
    places.insert(std::uniform_int_distribution<int64_t>(0, total - 1)(random));
  std::vector<BlockRange> stretches;
  auto place = places.begin();
  int64_t passed = 0;
  for (const BlockRange range : blocks.ranges()) {
    for (; place != places.end() && *place < passed + range.size(); ++place) {
      const BlockNumber from = range.from + *place - passed;
      if (!stretches.empty()) stretches.back().to = std::min(stretches.back().to, from - 1);
      stretches.push_back({from, range.to});
    }
    passed += range.size();
  }
  return stretches;
}

}  // namespace

RangeSet draw_sample(const RangeSet& blocks, int64_t size, const FirstBlocksWithRows& first_with_rows,
                     std::mt19937_64& random) {
  if (blocks.block_count() <= size) return blocks;
  std::vector<BlockRange> stretches = random_stretches(blocks, candidates_per_block * size, random);
  const RangeSet with_rows = first_with_rows(stretches);
  std::ranges::shuffle(stretches, random);
  std::array<std::vector<BlockNumber>, 2> kinds;
  for (const BlockRange stretch : stretches) {
    if (const auto found = with_rows.first_within(stretch)) kinds[0].push_back(found->from);
    if (!with_rows.contains(stretch.from)) kinds[1].push_back(stretch.from);
  }
  RangeSet sample;
  for (size_t place = 0; sample.block_count() < size; ++place) {
    for (const std::vector<BlockNumber>& kind : kinds) {
      if (place < kind.size() && sample.block_count() < size)
        sample.add(BlockRange{kind[place], kind[place]});
    }
  }
  return sample;
}

}  // namespace ethidx::endpoints
