#include "ethidx/sync/slice_sizer.hpp"

#include <cmath>

namespace ethidx::sync {
namespace {

constexpr auto slice_time = 1500ms;
constexpr int64_t first_slice_blocks = 16;
// A first burst may pass a rate limit that the next will meet, so slices whose calls grow with them grow
// slowly.
constexpr double growth_of_one_search = 16;
constexpr double growth_of_many_calls = 3;
constexpr int64_t requests_in_flight = 4;
constexpr double least_slice_calls = 50;

// Of replies, for all the workers together and for each.
constexpr double bytes_for_all = 48 << 20;
constexpr double most_slice_bytes = 3 << 20;
constexpr double most_rationed_slice_bytes = 4 << 20;
constexpr double least_slice_bytes = 1 << 20;

// Bounds the calls of a slice, however fast the endpoint seemed.
constexpr int64_t most_headers = 2000;
constexpr int64_t most_requests = 256;

// Density varies, so a request aims well below a cap on results.
constexpr double share_of_result_cap = 0.6;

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
  const auto timely = state->timely_blocks.find({conditions.endpoint, conditions.level});
  const auto known = state->densities.find(conditions.level);
  const Density density = known == state->densities.end() ? Density{} : known->second;

  int64_t blocks = timely == state->timely_blocks.end() ? first_slice_blocks : timely->second;
  // Slices from a fast endpoint pile up before the writer. From a rationed one, they cost calls instead.
  const double most_bytes = conditions.limits.calls_per_second ? most_rationed_slice_bytes : most_slice_bytes;
  const double bytes = std::clamp(bytes_for_all / conditions.workers, least_slice_bytes, most_bytes);
  if (density.bytes_per_block > 0) blocks = std::min(blocks, to_blocks(bytes / density.bytes_per_block));
  if (conditions.level != Verification::checked || conditions.above_finality)
    blocks = std::min(blocks, most_headers);
  // Near the end the slices shrink, so that the workers finish together.
  blocks = std::clamp(conditions.blocks_left / (2 * conditions.workers),
                      std::min(blocks, std::max(blocks / 4, requests_in_flight)), blocks);

  int64_t width = (blocks + requests_in_flight - 1) / requests_in_flight;
  if (conditions.level == Verification::receipts) return {blocks, width};
  // Where calls are rationed, each should be as full as it may.
  if (conditions.limits.calls_per_second) width = blocks;
  if (conditions.limits.results && density.logs_per_block > 0) {
    width = std::min(width, to_blocks(share_of_result_cap * static_cast<double>(*conditions.limits.results) /
                                      density.logs_per_block));
  }
  if (conditions.limits.range && *conditions.limits.range <= blocks && !conditions.limits.results)
    width = *conditions.limits.range;
  width = std::min(width, conditions.limits.range.value_or(width));
  return {std::min(blocks - blocks % width, width * most_requests), width};
}

void SliceSizer::observe(const Conditions& conditions, int64_t blocks, const Fetched& fetched,
                         Duration elapsed) {
  const auto state = state_.lock();
  const auto size = static_cast<double>(blocks);
  Density& density = state->densities[conditions.level];
  density.bytes_per_block = follow(density.bytes_per_block, static_cast<double>(fetched.reply_bytes) / size);
  density.logs_per_block = follow(density.logs_per_block, static_cast<double>(fetched.logs_read) / size);
  state->largest_slice = std::max(blocks, state->largest_slice - state->largest_slice / 8);

  // Where round trips are slow or rationed, smaller slices would only spend more of them on their checks.
  int64_t& timely =
      state->timely_blocks.try_emplace({conditions.endpoint, conditions.level}, first_slice_blocks)
          .first->second;
  const double ration_s =
      least_slice_calls * conditions.sharers / conditions.limits.calls_per_second.value_or(INFINITY);
  const Duration allowed = std::max({Duration(slice_time), 6 * conditions.latency, from_seconds(ration_s)});
  const bool is_one_search =
      conditions.level == Verification::checked && !conditions.above_finality && !conditions.limits.range;
  const double growth = is_one_search ? growth_of_one_search : growth_of_many_calls;
  const int64_t fitting = to_blocks(size * std::min(growth, to_seconds(allowed) / to_seconds(elapsed)));
  timely = elapsed <= allowed ? std::max(timely, fitting)
                              : std::min(timely, std::max(fitting + fitting / 2, requests_in_flight));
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
