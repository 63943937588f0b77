#include "measure.hpp"

#include "parse/replies.hpp"
#include "rpc/calls.hpp"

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
  return refused == 0 || served == 0 ? std::nullopt : std::optional(served);
}

/// The client splits a batch that is refused, which shows as a lower limit afterwards.
void measure_batch(const Node& node) {
  const auto set_limit = [&](int64_t calls) {
    node.endpoint.met_limit({.kind = RefusalKind::batch, .limit = calls}, INT64_MAX);
  };
  int64_t served = 1;
  int64_t refused = largest_batch_tried + 1;
  for (int64_t calls = largest_batch_tried; calls > served; calls = (served + refused) / 2) {
    if (calls < largest_batch_tried) set_limit(calls);
    node.send(std::vector(static_cast<size_t>(calls), chain_id_call()), calls,
              {[](size_t /*index*/, Json /*result*/) {}});
    // Where calls are rationed, batches are kept small anyway.
    if (node.endpoint.limits().calls_per_second) return;
    (node.endpoint.limits().batch.value_or(calls) < calls ? refused : served) = calls;
  }
  if (served < largest_batch_tried) set_limit(served);
}

}  // namespace

void measure_limits(const Node& node, BlockRange blocks) {
  if (const auto range = measure_range(node, blocks)) {
    node.endpoint.met_limit({.kind = RefusalKind::range, .limit = range}, INT64_MAX);
  }
  if (!node.endpoint.limits().calls_per_second) measure_batch(node);
}

}  // namespace ethidx::evm
