#include "missing_receipts.hpp"

#include "ethidx/evm/trie.hpp"
#include "headers.hpp"
#include "log_search.hpp"
#include "parse/replies.hpp"
#include "rpc/calls.hpp"

namespace ethidx::evm {
namespace {

bool has_a_receipt(const Node& node, const Header& block) {
  if (!node.abilities.receipts) return find_receipt(node, block.transactions.front()).has_value();
  return node.ask(receipts_call(block.ref.hash),
                  [](Json list) { return list.is_array() && list.at(0).is_object(); });
}

}  // namespace

std::optional<ReceiptFacts> find_receipt(const Node& node, const Hash32& transaction) {
  try {
    return node.ask(transaction_receipt_call(transaction), [](Json json) {
      return json.is_null() ? std::nullopt : std::optional(parse_receipt_facts(json));
    });
  } catch (const Refused& refused) {
    if (refused.refusal().kind != RefusalKind::method) throw;
    return std::nullopt;
  }
}

bool ran_in_other_block(const Node& node, const ReceiptFacts& receipt) {
  if (!receipt.block_number || *receipt.block_number > max_block) return false;
  const Headers found = find_headers(node, {{*receipt.block_number, *receipt.block_number}});
  if (found.empty()) return false;
  const Header& other = found.begin()->second;
  return other.ref.hash == receipt.block_hash &&
         std::ranges::find(other.transactions, receipt.transaction) != other.transactions.end();
}

bool ran_nothing(const Node& node, const Header& block, bool gave_empty_list) {
  constexpr int64_t reach = 16;
  if (!is_empty(block.bloom)) return false;
  // The root alone is weak evidence, since some chains give that of no receipts in every header.
  const bool is_likely = gave_empty_list && block.receipts_root == ordered_trie_root({});
  const auto has_receipts_in = [&](BlockRange heights) {
    Headers near = heights.empty() ? Headers() : find_headers(node, {heights});
    std::erase_if(near, [](const auto& entry) { return entry.second.transactions.empty(); });
    if (near.empty()) return is_likely;
    return std::ranges::any_of(near, [&](const auto& entry) { return has_a_receipt(node, entry.second); });
  };
  const BlockNumber number = block.ref.number;
  return has_receipts_in({std::max<BlockNumber>(0, number - reach), number - 1}) &&
         has_receipts_in({number + 1, number + reach});
}

bool has_logs(const Node& node, const Header& block, const Hash32& transaction) {
  if (!node.abilities.logs_without_address) return false;
  const auto logs = try_logs(node, {block.ref.number, block.ref.number}, {});
  return logs && std::ranges::count(*logs, transaction, &Log::transaction_hash) > 0;
}

}  // namespace ethidx::evm
