#pragma once

#include "rpc/node.hpp"

namespace ethidx::evm {

// Some chains list a transaction that never ran, or that ran in another block. An endpoint that has lost
// receipts looks much the same, so these functions look for evidence before a transaction is left out.

/// The receipt, or nothing if the endpoint has none or does not serve single ones.
std::optional<ReceiptFacts> find_receipt(const Node& node, const Hash32& transaction);

/// Whether the other block that the receipt names does list its transaction.
bool ran_in_other_block(const Node& node, const ReceiptFacts& receipt);

/// For a block with transactions and no receipt at all: whether none ran, rather than the endpoint lacks
/// them.
/// `gave_empty_list` is whether it answered for the block's receipts with a list.
bool ran_nothing(const Node& node, const Header& block, bool gave_empty_list);

/// Whether a search finds logs of the transaction in that block, which shows that it ran.
bool has_logs(const Node& node, const Header& block, const Hash32& transaction);

}  // namespace ethidx::evm
