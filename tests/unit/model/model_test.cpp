#include <catch2/catch.hpp>
#include <random>

#include "ethidx/model/filter.hpp"

using namespace ethidx;

TEST_CASE("a range set agrees with a plain set of blocks") {
  std::mt19937 random(1);
  RangeSet ranges;
  std::set<BlockNumber> blocks;
  for (int step = 0; step < 2000; ++step) {
    const auto from = static_cast<BlockNumber>(random() % 100);
    const BlockRange range{from, from + static_cast<BlockNumber>(random() % 12) - 1};
    const bool adds = random() % 2 == 0;
    adds ? ranges.add(range) : ranges.remove(range);
    for (BlockNumber block = range.from; block <= range.to; ++block)
      adds ? void(blocks.insert(block)) : void(blocks.erase(block));

    std::vector<BlockRange> expected;
    for (const BlockNumber block : blocks) {
      if (expected.empty() || expected.back().to + 1 < block) expected.push_back({block, block});
      expected.back().to = block;
    }
    REQUIRE(ranges.ranges() == expected);
    REQUIRE(ranges.block_count() == static_cast<int64_t>(blocks.size()));
    REQUIRE(ranges.contains(from - 1) == blocks.contains(from - 1));
  }
}

TEST_CASE("whole sets are added and removed as their ranges are, one by one") {
  std::mt19937 random(7);
  const auto some_ranges = [&] {
    std::vector<BlockRange> ranges(random() % 8);
    for (BlockRange& range : ranges) {
      range.from = static_cast<BlockNumber>(random() % 60);
      range.to = range.from + static_cast<BlockNumber>(random() % 9) - 1;
    }
    return ranges;
  };
  for (int round = 0; round < 2000; ++round) {
    const std::vector<BlockRange> others = some_ranges();
    RangeSet sum(some_ranges());
    RangeSet rest = sum;
    RangeSet expected_sum = sum;
    RangeSet expected_rest = sum;
    for (const BlockRange range : others) {
      expected_sum.add(range);
      expected_rest.remove(range);
    }
    sum.add(RangeSet(others));
    rest.remove(RangeSet(others));
    REQUIRE(sum == expected_sum);
    REQUIRE(rest == expected_rest);
  }
}

TEST_CASE("a long list of ranges is cut short, and says so") {
  CHECK(to_string(RangeSet{{1, 1}, {3, 5}, {7, 9}, {11, 11}}, 2) == "1, 3-5 and 2 more ranges");
}

TEST_CASE("a filter is OR within a position and AND across them") {
  const Filter filter{.addresses = {Address{1}, Address{2}}, .topics = {{{}, {Hash32{7}}}}};
  CHECK(filter.matches({Address{2}, 2, {Hash32{9}, Hash32{7}}}));
  CHECK_FALSE(filter.matches({Address{3}, 2, {Hash32{9}, Hash32{7}}}));
  CHECK_FALSE(filter.matches({Address{2}, 2, {Hash32{7}, Hash32{9}}}));
}

TEST_CASE("a topic that a log lacks does not match the zero topic") {
  CHECK_FALSE(Filter{.topics = {{{}, {Hash32{}}}}}.matches({Address{1}, 1, {Hash32{9}}}));
}

TEST_CASE("a stream's default name depends on where each value stands") {
  CHECK(default_stream_name({}) == "all");
  CHECK(default_stream_name({.topics = {{{Hash32{1}}}}}) !=
        default_stream_name({.topics = {{{}, {Hash32{1}}}}}));
  CHECK(default_stream_name({.addresses = {Address{1}}}) == "filter_773b834a3c");
}
