#include "measure.hpp"

#include "calls.hpp"
#include "replies.hpp"

namespace ethidx::evm {
namespace {

constexpr int64_t widest_tried = 1'000'000;
constexpr int64_t largest_batch_tried = 200;

std::optional<int64_t> measure_range(const Node& node, BlockRange blocks) {
  int64_t served = 0;
  int64_t refused = 0;
  for (int64_t width = std::min(widest_tried, blocks.size()); width > served;) {
    try {
      node.ask(logs_call(BlockRange{blocks.to - width + 1, blocks.to}, matching_nothing()), parse_logs);
      served = width;
    } catch (const Refused& error) {
      const Refusal& refusal = error.refusal();
      if (refusal.kind == RefusalKind::rate || refusal.kind == RefusalKind::quota) throw;
      if (refusal.kind == RefusalKind::range && refusal.limit) return refusal.limit;
      refused = width;
    }
    if (refused == 0) return std::nullopt;
    width = served == 0 ? refused / 8 + (refused > 1 ? 1 : 0) : (served + refused) / 2;
  }
  return refused == 0 ? std::nullopt : std::optional(served);
}

}  // namespace

void measure_limits(const Node& node, BlockRange blocks) {
  if (const auto range = measure_range(node, blocks))
    node.endpoint.met_limit({.kind = RefusalKind::range, .limit = range}, INT64_MAX);
  // The client learns the limit as it sends. Where calls are rationed, batches are kept small anyway.
  if (!node.endpoint.limits().calls_per_second) {
    node.send(std::vector(largest_batch_tried, chain_id_call()), largest_batch_tried,
              {[](size_t /*index*/, Json /*result*/) {}});
  }
}

}  // namespace ethidx::evm
