#include "log_checks.hpp"

#include <fmt/core.h>

namespace ethidx::evm {
namespace {

bool comes_before(const Log& left, const Log& right) {
  return left.key < right.key;
}

bool is_repeat(const Log& left, const Log& right) {
  return left.key == right.key && left.block_hash == right.block_hash &&
         left.transaction_hash == right.transaction_hash && left.body == right.body;
}

BlockNumber block_of(const Log& log) {
  return log.key.block_number;
}

void check_neighbours(const Node& node, const Log& previous, const Log& log) {
  const BlockNumber block = block_of(log);
  if (block_of(previous) != block) return;
  if (previous.block_hash != log.block_hash) {
    throw node.contradiction(block, fmt::format("it gave logs of two different blocks numbered {}", block));
  }
  if (previous.key == log.key) {
    throw Refused(RefusalKind::wrong,
                  fmt::format("it gave two different logs for one place in block {}", block), block);
  }
}

}  // namespace

bool tidy_reply(const Node& node, std::vector<Log>& logs, BlockRange blocks, const Filter& filter) {
  const bool in_order = std::ranges::is_sorted(logs, comes_before);
  sort_by_key(logs);
  logs.erase(std::unique(logs.begin(), logs.end(), is_repeat), logs.end());
  // Some nodes answer a range that lies beyond their head from their head block.
  if (!logs.empty() && block_of(logs.back()) < blocks.from &&
      block_of(logs.front()) == block_of(logs.back())) {
    throw Refused(RefusalKind::not_yet_known, fmt::format("it answered for blocks {} from block {}",
                                                          to_string(blocks), block_of(logs.back())));
  }
  for (size_t i = 0; i < logs.size(); ++i) {
    const BlockNumber block = block_of(logs[i]);
    if (!blocks.contains(block)) {
      throw Refused(RefusalKind::wrong,
                    fmt::format("it gave a log of block {} for blocks {}", block, to_string(blocks)));
    }
    if (!filter.matches(logs[i].body)) {
      throw Refused(RefusalKind::wrong, fmt::format("it gave a log outside the filter in block {}", block),
                    block);
    }
    if (i > 0) check_neighbours(node, logs[i - 1], logs[i]);
  }
  return in_order;
}

std::span<const Log> logs_within(std::span<const Log> logs, BlockRange blocks) {
  const auto first = std::ranges::lower_bound(logs, blocks.from, {}, block_of);
  return {first, std::ranges::upper_bound(first, logs.end(), blocks.to, {}, block_of)};
}

void keep_matching(std::vector<Log>& logs, const Filter& filter) {
  std::erase_if(logs, [&](const Log& log) { return !filter.matches(log.body); });
}

void move_into(std::vector<Log>& all, std::vector<Log> more) {
  if (all.empty()) return all.swap(more);
  all.insert(all.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

void sort_by_key(std::vector<Log>& logs) {
  if (!std::ranges::is_sorted(logs, comes_before)) std::ranges::sort(logs, comes_before);
}

void require_same_block(const Node& node, const Header& header, const Log& log) {
  if (log.block_hash == header.ref.hash) return;
  const BlockNumber block = header.ref.number;
  throw node.contradiction(block,
                           fmt::format("its logs and its header of block {} have different hashes", block));
}

const Header& header_of(const Node& node, const Headers& headers, const Log& log) {
  const BlockNumber block = block_of(log);
  const auto header = headers.find(block);
  if (header == headers.end())
    throw Refused(RefusalKind::not_yet_known, fmt::format("it has logs of block {} but no header", block),
                  block);
  require_same_block(node, header->second, log);
  return header->second;
}

void date_logs(const Node& node, std::vector<Log>& logs, Headers& headers) {
  RangeSet undated;
  for (size_t i = 0; i < logs.size(); ++i) {
    const BlockNumber block = block_of(logs[i]);
    const bool disagrees =
        i > 0 && block_of(logs[i - 1]) == block && logs[i - 1].timestamp_s != logs[i].timestamp_s;
    if ((logs[i].timestamp_s == 0 || disagrees) && !headers.contains(block))
      undated.add(BlockRange{block, block});
  }
  headers.merge(find_headers(node, undated));

  for (Log& log : logs) {
    const BlockNumber block = block_of(log);
    if (headers.contains(block) || undated.contains(block))
      log.timestamp_s = header_of(node, headers, log).ref.timestamp_s;
  }
}

}  // namespace ethidx::evm
