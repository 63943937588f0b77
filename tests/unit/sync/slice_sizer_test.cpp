#include "ethidx/sync/slice_sizer.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::sync;

TEST_CASE("waiting for a shared ration does not shrink slices until their checks use it up") {
  constexpr int64_t checking_calls = 6;
  const SliceSizer::Conditions conditions{
      .limits = {.range = 5, .calls_per_second = 20}, .workers = 4, .blocks_left = 1'000'000, .sharers = 4};
  SliceSizer pace;
  Slice slice;
  for (int round = 0; round < 20; ++round) {
    slice = pace.next_slice(conditions);
    const int64_t calls = checking_calls + slice.blocks / slice.blocks_per_request;
    pace.observe(conditions, slice, {}, calls * conditions.sharers * 50ms);
  }
  CHECK(slice.blocks_per_request == 5);
  CHECK(slice.blocks / slice.blocks_per_request > 4 * checking_calls);
}

TEST_CASE("on a distant endpoint with a narrow range, slices grow past the round trips of their checks") {
  constexpr int64_t searches_in_flight = 4;
  const auto searches_with_checks_of = [](int64_t round_trips) {
    const SliceSizer::Conditions conditions{
        .limits = {.range = 50}, .latency = 200ms, .workers = 4, .blocks_left = 1'000'000};
    SliceSizer sizer;
    int64_t searches = 0;
    for (int round = 0; round < 20; ++round) {
      const Slice slice = sizer.next_slice(conditions);
      searches = slice.blocks / slice.blocks_per_request;
      const int64_t searching = (searches + searches_in_flight - 1) / searches_in_flight;
      sizer.observe(conditions, slice, {}, (round_trips + searching) * conditions.latency);
    }
    return searches;
  };
  CHECK(searches_with_checks_of(4) >= 6 * searches_in_flight);
  CHECK(searches_with_checks_of(8) >= 2 * searches_in_flight);
}

TEST_CASE("slices are short while an endpoint's limit on the range rises, and long again once it is steady") {
  SliceSizer sizer;
  const auto searches_under = [&](int64_t range) {
    const SliceSizer::Conditions conditions{.limits = {.range = range}, .blocks_left = 10'000'000};
    const Slice slice = sizer.next_slice(conditions);
    sizer.observe(conditions, slice, {}, 10ms);
    return slice.blocks / slice.blocks_per_request;
  };
  for (int round = 0; round < 10; ++round) searches_under(10);
  CHECK(searches_under(10) == 256);
  CHECK(searches_under(20) == 8);
  CHECK(searches_under(40) == 8);
  CHECK(searches_under(40) > 100);
}

TEST_CASE("dense blocks bound a slice by its bytes, more loosely where calls are rationed") {
  const auto slice_megabytes = [](const Limits& limits) {
    constexpr int64_t blocks_per_megabyte = 16;
    const SliceSizer::Conditions conditions{.limits = limits, .workers = 4, .blocks_left = 1'000'000};
    SliceSizer pace;
    pace.observe(conditions, {blocks_per_megabyte}, {.reply_bytes = 1 << 20}, 10ms);
    return pace.next_slice(conditions).blocks / blocks_per_megabyte;
  };
  CHECK(slice_megabytes({}) == 3);
  CHECK(slice_megabytes({.calls_per_second = 20}) == 4);
}

TEST_CASE("long lists are left out of the searches where that takes fewer calls") {
  const auto omits_lists = [](int64_t blocks_left, const Limits& limits, bool may_omit_lists) {
    const SliceSizer::Conditions conditions{
        .limits = limits, .blocks_left = blocks_left, .filter_parts = 100, .may_omit_lists = may_omit_lists};
    SliceSizer sizer;
    // Ethereum's blocks, with no log of the listed contracts.
    const Slice first = sizer.next_slice(conditions);
    if (first.omits_lists)
      sizer.observe(
          conditions, first,
          {.reply_bytes = static_cast<size_t>(first.blocks * 250'000), .logs_read = first.blocks * 400},
          10ms);
    return sizer.next_slice(conditions).omits_lists;
  };
  CHECK(omits_lists(60, {}, true));
  CHECK(omits_lists(1'000'000, {.range = 500}, true));
  CHECK_FALSE(omits_lists(1'000'000, {}, true));
  CHECK_FALSE(omits_lists(60, {}, false));
}
