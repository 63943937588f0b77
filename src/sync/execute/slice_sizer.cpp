#include "ethidx/sync/slice_sizer.hpp"

#include <cmath>

namespace ethidx::sync {
namespace {

constexpr auto slice_time = 1500ms;
// The checks at the two ends of a slice take up to half of them.
constexpr int round_trips_per_slice = 12;
// A bisection takes a round trip for each halving, so a smaller slice is hardly any quicker.
constexpr int more_time_to_bisect = 5;
constexpr int64_t first_slice_blocks = 16;
// A first burst may pass a rate limit that the next will meet, so slices whose calls grow with them grow
// slowly.
constexpr double growth_of_one_search = 16;
constexpr double growth_of_many_calls = 3;
constexpr int64_t requests_in_flight = 4;
constexpr double least_slice_calls = 50;
// So few searches cost less than the logs of all other contracts would.
constexpr int64_t most_parts_always_listed = 2;

// Of replies, for all the workers together and for each.
constexpr double bytes_for_all = 72 << 20;
constexpr double most_slice_bytes = 3 << 20;
constexpr double most_rationed_slice_bytes = 4 << 20;
constexpr double least_slice_bytes = 1 << 20;
constexpr auto slow_line = 100ms;
constexpr double more_for_proved_slices = 1.5;

// Bounds the calls of a slice, however fast the endpoint seemed.
constexpr int64_t most_headers = 2000;
constexpr int64_t most_requests = 256;
constexpr int64_t most_requests_while_rising = 8;

// Density varies, so a request aims well below a cap on results.
constexpr double share_of_result_cap = 0.6;
constexpr int64_t first_blocks_under_cap = 4;

int64_t to_blocks(double count) {
  return static_cast<int64_t>(std::clamp(count, 1.0, 1e12));
}

/// Denser blocks are believed at once, and sparser ones by halves.
double follow(double estimate, double seen) {
  return std::max(seen, (estimate + seen) / 2 * (seen < estimate / 4 ? 0.5 : 1));
}

}  // namespace

Slice SliceSizer::next_slice(const Conditions& conditions) const {
  const auto state = state_.lock();
  Slice slice = cheapest_slice(*state, conditions);
  // A slice keeps the width that it began with, so a long one would hold back a limit that is rising.
  const auto last = state->last_ranges.find(conditions.endpoint);
  if (last != state->last_ranges.end() && last->second && last->second < conditions.limits.range &&
      conditions.limits.range == slice.blocks_per_request)
    slice.blocks = std::min(slice.blocks, most_requests_while_rising * slice.blocks_per_request);
  return slice;
}

Slice SliceSizer::cheapest_slice(const State& state, const Conditions& conditions) {
  const auto timely = state.timely_blocks.find({conditions.endpoint, conditions.level});
  const auto known = state.densities.find(conditions.level);
  const Density density = known == state.densities.end() ? Density{} : known->second;
  const int64_t blocks = timely == state.timely_blocks.end() ? first_slice_blocks : timely->second;
  if (!conditions.may_omit_lists || conditions.filter_parts <= most_parts_always_listed)
    return slice_for(conditions, density, blocks);

  // The widest searches are compared, since the slices will grow to them. A search without the lists comes
  // first, because it shows how dense the blocks are both with them and without.
  Conditions unlisted = conditions;
  unlisted.filter_parts = 1;
  if (state.without_lists && !conditions.above_finality) {
    const int64_t most = std::max<int64_t>(1, conditions.blocks_left);
    const int64_t listed_width = slice_for(conditions, density, most).blocks_per_request;
    const int64_t unlisted_width = slice_for(unlisted, *state.without_lists, most).blocks_per_request;
    if (listed_width / conditions.filter_parts > unlisted_width)
      return slice_for(conditions, density, blocks);
  }
  Slice slice = slice_for(unlisted, state.without_lists.value_or(Density{}),
                          state.without_lists ? blocks : first_slice_blocks);
  slice.omits_lists = true;
  return slice;
}

Slice SliceSizer::slice_for(const Conditions& conditions, const Density& density, int64_t timely_blocks) {
  const Limits& limits = conditions.limits;
  // Slices from a fast endpoint pile up before the writer. From a rationed one, they cost calls instead.
  const double most_bytes = limits.calls_per_second ? most_rationed_slice_bytes : most_slice_bytes;
  double bytes = std::clamp(bytes_for_all / conditions.workers, least_slice_bytes, most_bytes);
  // A proved slice holds nothing while it waits for its headers, which is half of its time on a slow line.
  if (conditions.level == Verification::receipts && conditions.latency > slow_line &&
      !limits.calls_per_second)
    bytes *= more_for_proved_slices;
  // What a slice has fetched is lost if the calls run out before its end.
  const int64_t affordable = std::max<int64_t>(1, conditions.calls_left / (4 * int64_t{conditions.sharers}));
  int64_t blocks = timely_blocks;
  // A slice is cut to whole searches below. One that may grow by less than a search would then never grow.
  if (conditions.level == Verification::checked && limits.range && blocks > *limits.range)
    blocks += (*limits.range - blocks % *limits.range) % *limits.range;
  if (density.bytes_per_block > 0) blocks = std::min(blocks, to_blocks(bytes / density.bytes_per_block));
  if (conditions.reads_each_block()) blocks = std::min({blocks, most_headers, affordable});
  // Near the end the slices shrink, so that the workers finish together.
  blocks = std::clamp(conditions.blocks_left / conditions.workers,
                      std::min(blocks, std::max(blocks / 2, requests_in_flight)), blocks);
  if (conditions.level == Verification::receipts)
    return {blocks, (blocks + requests_in_flight - 1) / requests_in_flight};

  // Each call is paid for, so a search is as wide as it may be.
  int64_t width = blocks;
  if (limits.results && density.logs_per_block > 0) {
    width = std::min(width, to_blocks(share_of_result_cap * static_cast<double>(*limits.results) /
                                      density.logs_per_block));
  } else if (limits.results && density.bytes_per_block == 0) {
    // Nothing shows yet how many blocks fit under the cap.
    width = std::min(width, first_blocks_under_cap);
  }
  width = std::min(width, limits.range.value_or(width));
  const int64_t searches =
      std::max<int64_t>(1, std::min(most_requests, affordable) / conditions.filter_parts);
  return {std::min(blocks - blocks % width, width * searches), width};
}

bool SliceSizer::observe(const Conditions& conditions, const Slice& slice, const Fetched& fetched,
                         Duration elapsed) {
  const auto state = state_.lock();
  const int64_t blocks = slice.blocks;
  const auto size = static_cast<double>(blocks);
  const auto learn = [&](Density& density, double share) {
    density.bytes_per_block =
        follow(density.bytes_per_block, share * static_cast<double>(fetched.reply_bytes) / size);
    density.logs_per_block =
        follow(density.logs_per_block, share * static_cast<double>(fetched.logs_read) / size);
  };
  double wanted_share = 1;
  if (slice.omits_lists) {
    if (!state->without_lists) state->without_lists.emplace();
    learn(*state->without_lists, 1);
    // One more of each, since a sample without a match does not show that there are none.
    wanted_share = std::min(1.0, static_cast<double>(fetched.logs.size() + fetched.transactions.size() +
                                                     fetched.traces.size() + 1) /
                                     static_cast<double>(fetched.logs_read + 1));
  }
  learn(state->densities[conditions.level], wanted_share);
  state->last_ranges[conditions.endpoint] = conditions.limits.range;
  state->largest_slice = std::max(blocks, state->largest_slice - state->largest_slice / 8);

  // Where round trips are slow or rationed, smaller slices would only spend more of them on their checks.
  int64_t& timely =
      state->timely_blocks.try_emplace({conditions.endpoint, conditions.level}, first_slice_blocks)
          .first->second;
  const double ration_s =
      least_slice_calls * conditions.sharers / conditions.limits.calls_per_second.value_or(INFINITY);
  const Duration usual = std::max<Duration>(slice_time, round_trips_per_slice * conditions.latency);
  const Duration allowed =
      std::max((conditions.bisects ? more_time_to_bisect : 1) * usual, from_seconds(ration_s));
  const bool is_one_search = !conditions.reads_each_block() && !conditions.limits.range;
  const double growth = is_one_search ? growth_of_one_search : growth_of_many_calls;
  const int64_t fitting = to_blocks(size * std::min(growth, to_seconds(allowed) / to_seconds(elapsed)));
  // A slice that the end of its task has cut short says nothing of the size of the others.
  const bool was_whole = 2 * blocks > timely;
  timely = elapsed <= allowed ? std::max(timely, fitting)
                              : std::min(timely, std::max(fitting + fitting / 2, requests_in_flight));
  const bool could_hold_more = 3 * static_cast<double>(fetched.reply_bytes) < least_slice_bytes;
  return was_whole && could_hold_more && conditions.level == Verification::checked && fitting > 2 * blocks &&
         blocks < most_requests * slice.blocks_per_request / 2;
}

void SliceSizer::shrink(const Conditions& conditions) {
  const auto state = state_.lock();
  const auto timely = state->timely_blocks.find({conditions.endpoint, conditions.level});
  if (timely != state->timely_blocks.end()) timely->second = std::max(timely->second / 2, requests_in_flight);
}

int64_t SliceSizer::task_blocks() const {
  return slices_per_task * state_.lock()->largest_slice;
}

void SliceSizer::note_unserved(int64_t blocks) {
  const auto state = state_.lock();
  state->largest_slice = std::min(std::max(state->largest_slice, blocks), max_block / slices_per_task);
}

}  // namespace ethidx::sync
