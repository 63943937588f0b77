#include "account_blocks.hpp"

#include "fetch/headers.hpp"
#include "proof/proofs.hpp"
#include "state_changes.hpp"
#include "trace_filter.hpp"

namespace ethidx::evm {
namespace {

// Whole blocks are held in memory until their receipts have come.
constexpr int64_t most_found_blocks = 128;
constexpr int64_t most_read_blocks = 1024;

/// Reading the state of each account at both ends must cost less than reading each block.
bool is_state_cheaper(const SharedSet<Address>& accounts, BlockRange blocks) {
  return 2 * std::ssize(accounts) <= blocks.size();
}

RangeSet all_heights(const BlocksByAccount& by_account) {
  RangeSet heights;
  for (const auto& [account, blocks] : by_account) heights.add(blocks);
  return heights;
}

/// Ends the search after its first `most` blocks with rows.
void keep_first(AccountBlocks& found, int64_t most) {
  if (found.heights.block_count() <= most) return;
  found.heights = found.heights.first(most);
  found.searched.to = found.heights.span().to;
}

/// No trace shows a withdrawal, so without balances they are looked for in each header.
void add_withdrawal_blocks(const Node& node, const SharedSet<Address>& accounts, AccountBlocks& found) {
  const Headers last = find_headers(node, {{found.searched.to, found.searched.to}});
  if (!node.keeps_withdrawals || (!last.empty() && !last.begin()->second.has_withdrawals)) return;
  if (!last.empty() && !commits_to_withdrawals(node.chain) && last.begin()->second.withdrawals.list.empty() &&
      node.chain.is_standard_at(found.searched.to))
    return;
  found.searched = found.searched.first(most_read_blocks);
  found.heights = found.heights.within({found.searched});
  for (const auto& [number, header] : read_headers(node, found.searched)) {
    if (std::ranges::any_of(proved_withdrawals(node.chain, header),
                            [&](const Withdrawal& one) { return accounts.contains(one.to); }))
      found.heights.add(BlockRange{number, number});
  }
}

AccountBlocks by_nonces(const Node& node, const SharedSet<Address>& accounts, BlockRange blocks) {
  if (!is_state_cheaper(accounts, blocks)) return {blocks, {blocks}};
  return find_changes(node, StateQuery::Kind::nonce, accounts, blocks, {}, most_found_blocks);
}

/// Adds the blocks that change that value, besides the `known`. Returns false if the endpoint has no old
/// state.
bool add_changes(const Node& node, StateQuery::Kind kind, const SharedSet<Address>& accounts,
                 const BlocksByAccount& known, AccountBlocks& changed) {
  try {
    const AccountBlocks changes =
        find_changes(node, kind, accounts, changed.searched, known, most_found_blocks);
    changed.heights.add(changes.heights);
    changed = {changes.searched, changed.heights.within({changes.searched})};
    return true;
  } catch (const Refused& refused) {
    if (!refused.refusal().lacked) throw;
    return false;
  }
}

/// Nothing shows that a reply to trace_filter is whole. But a nonce grows only by what the account sends, and
/// between its traces a balance can only grow, so a change between the blocks that were found shows another.
AccountBlocks by_trace_filter(const Node& node, const FetchRequest& request, BlockRange blocks) {
  const SharedSet<Address>& accounts = request.filter.accounts;
  const FilteredTraces filtered = filter_traces(node, accounts, blocks);
  AccountBlocks found{filtered.searched,
                      all_heights(request.reads_traces ? filtered.blocks : filtered.with_roots)};
  keep_first(found, most_found_blocks);

  AccountBlocks changed{found.searched};
  bool has_balances = false;
  if (is_state_cheaper(accounts, found.searched)) {
    has_balances = add_changes(node, StateQuery::Kind::balance, accounts, filtered.blocks, changed);
    if (!request.reads_traces)
      add_changes(node, StateQuery::Kind::nonce, accounts, filtered.with_roots, changed);
    require_none_left_out(node, accounts, filtered, changed.heights);
  }
  found = {changed.searched, found.heights.within({changed.searched})};
  // A change may also be a withdrawal, a reward, or an inner call that the search has missed.
  found.heights.add(changed.heights);
  if (request.reads_traces && !has_balances) add_withdrawal_blocks(node, accounts, found);
  return found;
}

}  // namespace

AccountBlocks find_account_blocks(const Node& node, const FetchRequest& request) {
  AccountBlocks found{request.blocks, {request.blocks}};
  const BlockRange final_blocks = request.blocks.within({0, node.finalized});
  if (request.account_search && !final_blocks.empty()) {
    try {
      found = request.account_search == Service::old_state
                  ? by_nonces(node, request.filter.accounts, final_blocks)
                  : by_trace_filter(node, request, final_blocks);
    } catch (const Refused& refused) {
      if (refused.refusal().lacked != request.account_search || !request.may_read_every_block) throw;
    }
  }
  keep_first(found, most_read_blocks);
  return found;
}

}  // namespace ethidx::evm
