#pragma once

#include "ethidx/model/chain_source.hpp"
#include "headers.hpp"

namespace ethidx::evm {

using ReceiptsByBlock = std::map<BlockNumber, Receipts>;

/// Every transaction of `blocks`, which were read with their bodies, joined with its receipt.
std::vector<Transaction> all_transactions(const Node& node, const FetchRequest& request, Headers blocks);

/// The transactions that emitted `logs`. Only their blocks are fetched, and only the receipts that `at_hand`
/// lacks.
std::vector<Transaction> transactions_of(const Node& node, const FetchRequest& request,
                                         std::span<const Log> logs, const ReceiptsByBlock& at_hand);

}  // namespace ethidx::evm
