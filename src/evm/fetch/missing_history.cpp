#include "missing_history.hpp"

#include <fmt/core.h>

#include "labels.hpp"
#include "log_search.hpp"
#include "proof/false_bloom.hpp"
#include "proof/log_checks.hpp"
#include "proof/proofs.hpp"
#include "proof/quirks.hpp"
#include "receipts.hpp"

namespace ethidx::evm {
namespace {

constexpr int64_t near_samples = 2;
constexpr int64_t spread_samples = 4;

/// The block with logs that is nearest to `edge`, among a sample of `zone`.
const Header* find_witness(const Node& node, BlockRange zone, BlockNumber edge, Headers& headers) {
  const int64_t inward = edge == zone.from ? 1 : -1;
  if (!headers.contains(edge)) headers.merge(read_headers(node, {edge, edge}));
  if (headers.contains(edge) && suggests_logs(node.chain, headers[edge])) return &headers[edge];

  std::set<int64_t> distances;
  for (int64_t step = 1; step <= std::min(near_samples, zone.size() - 1); ++step) distances.insert(step);
  for (int64_t step = 1; step <= spread_samples; ++step)
    distances.insert((zone.size() - 1) * step / spread_samples);
  RangeSet unknown;
  for (const int64_t distance : distances) {
    if (const BlockNumber height = edge + inward * distance; !headers.contains(height))
      unknown.add(BlockRange{height, height});
  }
  headers.merge(find_headers(node, unknown));
  for (const int64_t distance : distances) {
    const auto header = headers.find(edge + inward * distance);
    if (header != headers.end() && suggests_logs(node.chain, header->second)) return &header->second;
  }
  return nullptr;
}

/// Where every header is in hand, as near the head, the blocks at either end whose blooms rule out the filter
/// can lack nothing.
BlockRange without_ruled_out_ends(const Node& node, BlockRange blocks, const Filter& filter,
                                  const Headers& headers) {
  if (std::distance(headers.lower_bound(blocks.from), headers.upper_bound(blocks.to)) < blocks.size())
    return blocks;
  const BloomQuery query(filter);
  const auto is_ruled_out = [&](BlockNumber block) {
    return surely_rules_out(node.chain, headers.at(block), query);
  };
  while (!blocks.empty() && is_ruled_out(blocks.from)) ++blocks.from;
  while (!blocks.empty() && is_ruled_out(blocks.to)) --blocks.to;
  return blocks;
}

}  // namespace

std::optional<std::vector<Log>> witness_logs(const Node& node, const Header& witness) {
  const BlockNumber block = witness.ref.number;
  const bool by_search = node.abilities.logs && node.abilities.logs_without_address;
  if (!by_search && !node.abilities.receipts) return std::nullopt;
  std::optional<std::vector<Log>> logs =
      by_search ? try_logs(node, {block, block}, {}) : logs_from_receipts(node, witness);
  if (block > node.finalized) {
    // Here an error may well mean that the logs are not there yet, and a height may have changed its block.
    if (!logs && node.abilities.receipts) logs = logs_from_receipts(node, witness);
    if (logs && !logs->empty()) require_same_block(node, witness, logs->front());
  }
  if (by_search && logs) note_search_numbering(node, *logs);
  if (by_search && logs && logs->empty() && suggests_logs(node.chain, witness) &&
      !has_false_bloom(node, witness)) {
    throw Refused(block > node.finalized ? RefusalKind::not_yet_known : RefusalKind::pruned,
                  fmt::format("it gives no logs for block {}, whose bloom has some", block), block);
  }
  return logs;
}

std::optional<Log> require_history(const Node& node, BlockRange blocks, const Filter& filter,
                                   std::span<const Log> found, Headers& headers) {
  if (blocks.from > node.finalized) blocks = without_ruled_out_ends(node, blocks, filter, headers);
  const BlockRange before{blocks.from, found.empty() ? blocks.to : found.front().key.block_number - 1};
  const BlockRange after{found.empty() ? blocks.from + 1 : found.back().key.block_number + 1, blocks.to};
  std::optional<Log> met;
  for (const auto& [zone, edge] : {std::pair(before, blocks.from), std::pair(after, blocks.to)}) {
    const Header* const witness = zone.empty() ? nullptr : find_witness(node, zone, edge, headers);
    if (witness == nullptr) continue;
    for (Log& log : witness_logs(node, *witness).value_or(std::vector<Log>())) {
      const BlockNumber block = log.key.block_number;
      if (filter.matches(log.body)) {
        // At the upper end, the search may have reached a node that lags.
        const std::string fault = fmt::format("its search left out a log of block {}", block);
        throw edge == blocks.from ? node.contradiction(block, fault)
                                  : Refused(RefusalKind::not_yet_known, fault, block);
      }
      if (!met || log.body.topic_count > met->body.topic_count) met = std::move(log);
    }
  }
  return met;
}

void require_working_search(const Node& node, BlockRange blocks, const Log& known) {
  if (const auto logs = try_logs(node, blocks, filter_for(known)); logs && logs->empty()) {
    const BlockNumber block = known.key.block_number;
    throw node.contradiction(block, fmt::format("its search by address misses a log of block {}", block));
  }
}

}  // namespace ethidx::evm
