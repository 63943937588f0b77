#include "false_bloom.hpp"

#include "fetch/log_search.hpp"
#include "fetch/receipts.hpp"
#include "log_checks.hpp"
#include "proofs.hpp"

namespace ethidx::evm {
namespace {

/// A node that has logs just before a block and just after it has not pruned that block.
bool has_logs_on_both_sides(const Node& node, BlockNumber block) {
  constexpr int64_t reach = 8;
  if (block == 0 || block > node.finalized) return false;
  const auto has_logs = [&](BlockRange blocks) {
    const auto logs = try_logs(node, blocks, {});
    return !logs || !logs->empty();
  };
  return has_logs({std::max<BlockNumber>(0, block - reach), block - 1}) &&
         has_logs({block, std::min(node.finalized, block + reach)});
}

enum class ReceiptsShow { logs, no_logs, that_it_lacks_them, nothing };

ReceiptsShow ask_receipts(const Node& node, const Header& header) {
  using enum RefusalKind;
  constexpr size_t most_single_receipts = 8;
  if (!node.abilities.receipts && header.transactions.size() > most_single_receipts)
    return ReceiptsShow::nothing;
  try {
    return logs_from_receipts(node, header).empty() ? ReceiptsShow::no_logs : ReceiptsShow::logs;
  } catch (const Refused& refused) {
    const RefusalKind kind = refused.refusal().kind;
    if (kind == rate || kind == quota || kind == unreachable || kind == timeout) throw;
    const bool is_lacked = (kind == pruned || kind == not_yet_known) && !header.transactions.empty();
    return is_lacked ? ReceiptsShow::that_it_lacks_them : ReceiptsShow::nothing;
  }
}

/// Logs of final blocks near `block`, from before it if there are any. Empty if it finds none.
std::vector<Log> logs_nearby(const Node& node, BlockNumber block) {
  for (const int64_t direction : {-1, 1}) {
    for (const int64_t reach : {16, 128}) {
      const BlockNumber last = std::min(node.finalized, direction < 0 ? block - 1 : block + reach);
      const BlockRange blocks{direction < 0 ? std::max<BlockNumber>(0, last - reach + 1) : block + 1, last};
      try {
        std::optional<std::vector<Log>> logs = blocks.empty() ? std::nullopt : try_logs(node, blocks, {});
        if (!logs) break;
        if (!logs->empty()) return std::move(*logs);
      } catch (const Refused& refused) {
        const RefusalKind kind = refused.refusal().kind;
        if (kind != RefusalKind::pruned && kind != RefusalKind::not_yet_known) throw;
        break;
      }
    }
  }
  return {};
}

/// Whether one of the first blocks of `logs` has a bloom that is not theirs.
bool shows_false_bloom(const Node& node, std::span<const Log> logs) {
  constexpr int64_t most_blocks = 3;
  RangeSet heights;
  int64_t blocks = 0;
  for (const Log& log : logs) {
    const BlockNumber block = log.key.block_number;
    if (!heights.contains(block) && ++blocks <= most_blocks) heights.add(BlockRange{block, block});
  }
  return std::ranges::any_of(find_headers(node, heights), [&](const auto& entry) {
    return !reproduce_bloom(node.chain, entry.second, logs_within(logs, {entry.first, entry.first}));
  });
}

}  // namespace

bool has_false_bloom(const Node& node, const Header& header) {
  const BlockNumber block = header.ref.number;
  if (node.chain.is_standard_at(block)) return false;
  const ReceiptsShow shown = ask_receipts(node, header);
  if (shown == ReceiptsShow::logs || shown == ReceiptsShow::no_logs) return shown == ReceiptsShow::no_logs;
  const bool is_unreliable = has_unreliable_bloom(node.chain, header);
  const bool is_lacked = shown == ReceiptsShow::that_it_lacks_them;
  // A header in Ethereum's form that lists transactions has receipts, so a node without them has lost them.
  if (is_lacked && header.hash_matches && !is_unreliable) return false;
  if (has_logs_on_both_sides(node, block)) return true;
  if (shown == ReceiptsShow::nothing && is_unreliable) return true;
  if (is_lacked && block > node.finalized) return false;

  const std::vector<Log> nearby = logs_nearby(node, block);
  if (!is_unreliable && !shows_false_bloom(node, nearby)) return false;
  // The bloom says nothing, but a node without the block's receipts or any earlier log has pruned them.
  return !is_lacked || (!nearby.empty() && nearby.front().key.block_number < block);
}

}  // namespace ethidx::evm
