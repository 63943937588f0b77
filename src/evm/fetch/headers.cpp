#include "headers.hpp"

#include <fmt/core.h>

#include <utility>

#include "ethidx/base/hex.hpp"
#include "parse/replies.hpp"
#include "proof/quirks.hpp"
#include "rpc/calls.hpp"

namespace ethidx::evm {
namespace {

constexpr int64_t headers_per_request = 50;
constexpr int64_t full_blocks_per_request = 8;
constexpr int64_t longest_run_of_no_blocks = 64;
// Behind a load balancer, the next node may have what this one lacked.
constexpr int tries_for_absent = 3;

struct Found {
  Headers headers;
  RangeSet absent;
};

void find_into(Found& found, const Node& node, const RangeSet& heights, Detail detail) {
  const bool is_full = detail == Detail::transactions;
  std::vector<BlockNumber> numbers;
  std::vector<Call> calls;
  for (const BlockRange range : heights.ranges()) {
    for (BlockNumber number = range.from; number <= range.to; ++number) {
      numbers.push_back(number);
      calls.push_back(is_full ? full_block_call(number) : header_call(to_quantity(number)));
    }
  }
  const auto on_result = [&](size_t index, Json result) {
    const BlockNumber number = numbers[index];
    std::optional<Header> header;
    if (!result.is_null())
      header = is_full ? parse_full_block(result, node.chain, node.recovers_senders) : parse_header(result);
    if (header && header->ref.number > number) {
      throw Refused(RefusalKind::passing, fmt::format("it gave block {} for {}", header->ref.number, number));
    }
    // At a height with no block, some nodes give the block before.
    if (!header || header->ref.number < number) return found.absent.add(BlockRange{number, number});
    clear_if_replay_is_left_out(node.chain, *header);
    if (node.keeps_header_fields) header->fields = parse_header_fields(result);
    if (node.keeps_withdrawals) header->withdrawals = parse_withdrawals(result, header->ref);
    found.headers.emplace(number, std::move(*header));
  };
  const auto on_refusal = [&](size_t index, Refusal refusal) {
    const BlockNumber number = numbers[index];
    if (refusal.kind != RefusalKind::no_block && refusal.kind != RefusalKind::not_yet_known)
      throw Refused(std::move(refusal));
    found.absent.add(BlockRange{number, number});
    return OnRefusal::go_on;
  };
  node.send(calls, is_full ? full_blocks_per_request : headers_per_request, {on_result, on_refusal});
}

std::optional<Header> block_after(const Node& node, const Headers& known, BlockNumber height,
                                  BlockNumber head) {
  if (const auto next = known.upper_bound(height); next != known.end()) return next->second;
  for (const int64_t reach : {int64_t{2}, longest_run_of_no_blocks}) {
    const Headers later = find_headers(node, {{height + 1, std::min(head, height + reach)}});
    if (!later.empty()) return later.begin()->second;
  }
  return std::nullopt;
}

/// Whether the parent of `next` lies below `height`.
bool skips(const Node& node, const Headers& known, const Header& next, BlockNumber height) {
  const auto is_credible = [&](const Header& header) {
    return header.hash_matches || !node.chain.is_standard_at(height);
  };
  const Hash32& parent_hash = next.ref.parent_hash;
  if (!is_credible(next)) return false;
  if (const auto after = known.lower_bound(height); after != known.begin())
    return std::prev(after)->second.ref.hash == parent_hash;
  // A private chain may begin at any height. One that is known does not.
  if (parent_hash == Hash32{}) return !node.chain.is_standard_at(height);
  return node.ask(header_call(parent_hash), [&](Json json) {
    if (json.is_null()) return false;
    const Header parent = parse_header(json);
    return is_credible(parent) && parent.ref.hash == parent_hash && parent.ref.number < height;
  });
}

/// Throws unless the chain itself has no blocks at `absent`.
void require_no_blocks(const Node& node, const Headers& known, BlockRange absent) {
  const BlockNumber head = node.ask(head_call(), parse_number);
  const std::optional<Header> next = block_after(node, known, absent.to, head);
  if (next && skips(node, known, *next, absent.from)) return;
  const bool is_old = next || head - absent.to > node.chain.finality_depth;
  const bool has_earlier = !known.empty() && known.begin()->first < absent.from;
  throw Refused(is_old && !has_earlier && absent.from <= node.finalized ? RefusalKind::pruned
                                                                        : RefusalKind::not_yet_known,
                fmt::format("it does not have block {}", absent.from), absent.from);
}

}  // namespace

Headers find_headers(const Node& node, const RangeSet& heights, Detail detail) {
  Found found;
  find_into(found, node, heights, detail);
  return std::move(found.headers);
}

Headers read_headers(const Node& node, BlockRange heights, Detail detail) {
  Found found{.absent = {heights}};
  for (int tries = 0; tries < tries_for_absent && !found.absent.empty(); ++tries) {
    find_into(found, node, std::exchange(found.absent, {}), detail);
  }
  for (const BlockRange absent : found.absent.ranges()) require_no_blocks(node, found.headers, absent);

  const BlockRef* previous = nullptr;
  for (const auto& [number, header] : found.headers) {
    if (previous != nullptr && header.ref.parent_hash != previous->hash) {
      throw node.contradiction(number,
                               fmt::format("block {} does not link to block {}", number, previous->number));
    }
    previous = &header.ref;
  }
  return std::move(found.headers);
}

std::vector<BlockRef> refs_of(const Headers& headers, BlockRange heights) {
  std::vector<BlockRef> refs;
  for (const auto& [number, header] : headers) {
    if (heights.contains(number)) refs.push_back(header.ref);
  }
  return refs;
}

}  // namespace ethidx::evm
