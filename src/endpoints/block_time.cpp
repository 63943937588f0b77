#include "block_time.hpp"

#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::endpoints {
namespace {

// Headers count whole seconds, so a fast chain needs many blocks. Every pruned node keeps this many.
constexpr int64_t most_timed_blocks = 100;
constexpr int64_t fewest_timed_blocks = 16;
constexpr size_t most_endpoints_timed = 2;
constexpr auto timing_patience = 2s;

std::optional<Duration> block_time_below(ChainSource& source, EndpointAccess& endpoint, BlockNumber head) {
  // The time of block 0 is often zero, or long before that of block 1.
  const int64_t count = std::min(most_timed_blocks, head - 1);
  if (count < fewest_timed_blocks) return std::nullopt;
  const std::vector<BlockRef> last = source.blocks(endpoint, {head, head});
  const std::vector<BlockRef> first = source.blocks(endpoint, {head - count, head - count});
  if (first.empty() || last.empty()) return std::nullopt;
  const int64_t seconds = last.front().timestamp_s - first.front().timestamp_s;
  if (seconds < 0 || seconds > count * seconds_per_day) return std::nullopt;
  return Duration(std::chrono::seconds(std::max<int64_t>(seconds, 1))) / count;
}

}  // namespace

std::optional<Duration> measure_block_time(Endpoints& endpoints, const std::stop_token& stop) {
  auto contacts = endpoints.pool().contacts(0, std::nullopt, timing_patience, stop);
  contacts.resize(std::min(contacts.size(), most_endpoints_timed));
  const std::vector<pool::Endpoint> known = endpoints.pool().snapshot();
  const std::unique_ptr<ChainSource> source = endpoints.make_source();
  std::optional<Duration> measured;
  for (const auto& contact : contacts) {
    const auto endpoint = std::ranges::find(known, contact->id(), &pool::Endpoint::id);
    if (measured || endpoint == known.end() || !endpoint->health.position) continue;
    // An endpoint that fails here is judged when it fails a task.
    refusal_of(*contact, stop,
               [&] { measured = block_time_below(*source, *contact, endpoint->health.position->head); });
  }
  return measured;
}

}  // namespace ethidx::endpoints
