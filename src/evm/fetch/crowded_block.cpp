#include "crowded_block.hpp"

#include <fmt/core.h>

#include <bit>

#include "filter_parts.hpp"
#include "parse/replies.hpp"
#include "proof/log_checks.hpp"
#include "receipts.hpp"
#include "rpc/calls.hpp"

namespace ethidx::evm {
namespace {

constexpr int64_t neighbours = 4;

std::vector<Log> read_in_halves(const Node& node, const LogSearch& search, BlockRange height) {
  std::vector<Log> logs;
  for (const Filter& half : split_filter(search.filter, (search.filter.longest_list() + 1) / 2)) {
    move_into(logs, search_logs(node, {{height}, half, 1, search.headers, search.guard}));
  }
  return logs;
}

std::vector<Log> read_another_way(const Node& node, const LogSearch& search, BlockRange height) {
  if (!node.abilities.receipts && search.filter.longest_list() > 1)
    return read_in_halves(node, search, height);
  const bool is_at_hand = search.headers->contains(height.from);
  const Headers read = is_at_hand ? Headers() : read_headers(node, height);
  if (!is_at_hand && read.empty()) return {};
  std::vector<Log> logs = logs_from_receipts(node, (is_at_hand ? *search.headers : read).at(height.from));
  keep_matching(logs, search.filter);
  return logs;
}

/// It is a cap if the block and its neighbours together give no more than the block alone, though they have
/// logs.
bool is_hidden_cap(const Node& node, const Filter& filter, BlockNumber block, size_t count) {
  const BlockRange around{std::max<BlockNumber>(0, block - neighbours),
                          std::max(block, std::min(node.finalized, block + neighbours))};
  const auto count_in = [&](BlockRange blocks) {
    return blocks.empty() ? 0 : node.ask(logs_call(blocks, filter), parse_logs).size();
  };
  return count_in(around) == count &&
         count_in({around.from, block - 1}) + count_in({block + 1, around.to}) > 0;
}

}  // namespace

bool is_round(int64_t count) {
  return count >= 50 && (count % 50 == 0 || std::has_single_bit(static_cast<uint64_t>(count)));
}

std::vector<Log> read_crowded_block(const Node& node, const LogSearch& search, CrowdedBlock block) {
  // A slight doubt is worth one call for the block's receipts, but not one for each transaction.
  const auto count = static_cast<int64_t>(block.reply.size());
  const bool is_likely_cut = block.refusal || is_round(count) || count == node.endpoint.limits().results;
  if (!is_likely_cut && (count < node.endpoint.largest_reply() || !node.abilities.receipts))
    return std::move(block.reply);
  try {
    std::vector<Log> logs = read_another_way(node, search, {block.number, block.number});
    if (logs.size() >= block.reply.size()) return logs;
  } catch (const Refused& refused) {
    const bool has_no_other_way = refused.refusal().kind == RefusalKind::method || refused.refusal().level;
    if (!has_no_other_way) throw;
    if (block.refusal) throw Refused(*block.refusal);
    const bool takes_neighbours = node.endpoint.limits().range.value_or(INT64_MAX) > 2 * neighbours;
    if (count == node.endpoint.largest_reply() && takes_neighbours &&
        is_hidden_cap(node, search.filter, block.number, block.reply.size())) {
      throw Refused(RefusalKind::results,
                    fmt::format("block {} fills its hidden cap of {} logs", block.number, count));
    }
  }
  return std::move(block.reply);
}

bool is_list_too_long(const Node& node, const Filter& filter, BlockNumber block) {
  const auto is_served = [&](const Filter& tried) {
    bool served = false;
    node.send({logs_call(BlockRange{block, block}, tried)}, 1,
              {[&](size_t /*index*/, Json /*logs*/) { served = true; },
               [](size_t /*index*/, const Refusal& /*refusal*/) { return OnRefusal::go_on; }});
    return served;
  };
  Filter fruitless = filter;
  if (fruitless.topics.back().empty()) fruitless.topics.back() = {Hash32{1}};
  return filter.longest_list() > 1 && is_served(matching_nothing()) && !is_served(fruitless);
}

}  // namespace ethidx::evm
