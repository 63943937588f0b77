#pragma once

#include "ethidx/model/chain_source.hpp"
#include "headers.hpp"

namespace ethidx::evm {

using ReceiptsByBlock = std::map<BlockNumber, Receipts>;

// Each proves the blocks, and joins the transactions with their receipts.

/// Every transaction of `blocks`, which were read with their bodies. It reads the receipts that `at_hand`
/// lacks.
std::vector<Transaction> all_transactions(const Node& node, const FetchRequest& request, Headers blocks,
                                          const ReceiptsByBlock& at_hand = {});

/// Those that the accounts of the request's filter sent or were sent. Only their blocks' receipts are read.
std::vector<Transaction> transactions_of_accounts(const Node& node, const FetchRequest& request,
                                                  Headers blocks);

/// The transactions that emitted `logs`. Only their blocks are fetched, and only the receipts that `at_hand`
/// lacks.
std::vector<Transaction> transactions_of(const Node& node, const FetchRequest& request,
                                         std::span<const Log> logs, const ReceiptsByBlock& at_hand);

}  // namespace ethidx::evm
