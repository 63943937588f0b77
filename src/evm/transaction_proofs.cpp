#include "transaction_proofs.hpp"

#include <fmt/core.h>

#include "proofs.hpp"

namespace ethidx::evm {

void prove_body(const Chain& chain, const Header& header) {
  const Body& body = header.body;
  // A chain that hashes its headers as Ethereum does is taken to do the same with Ethereum's transactions.
  const bool strict = chain.is_standard_at(header.ref.number) || header.hash_matches;
  if (body.false_hash) {
    fail_proof(strict, header, Verification::bloom,
               fmt::format("transaction {} does not hash to its hash", *body.false_hash));
  }
  if (body.unknown_encodings)
    fail_proof(false, header, Verification::bloom, "a transaction is of a kind that ethidx cannot hash");
  if (body.root != header.transactions_root)
    fail_proof(strict, header, Verification::bloom,
               "the transactions do not reproduce the transactions root");
}

void prove_outcomes(const Chain& chain, const Header& header, const Receipts& receipts) {
  prove_by_receipts(chain, header, receipts);
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) fail_proof(chain.is_standard_at(header.ref.number), header, Verification::receipts, fault);
  };
  const std::optional<Hash32> state_sync = state_sync_transaction(chain, header.ref);
  const auto is_in_root = [&](const Hash32& transaction) { return transaction != state_sync; };
  require(std::ranges::count_if(header.transactions, is_in_root) ==
              std::ranges::count_if(receipts.facts, is_in_root, &ReceiptFacts::transaction),
          "the receipts are not as many as the transactions");

  int64_t gas_before = 0;
  for (size_t index = 0; index < receipts.facts.size(); ++index) {
    const ReceiptFacts& receipt = receipts.facts[index];
    if (!is_in_root(receipt.transaction)) continue;
    require(index < header.transactions.size() && receipt.transaction == header.transactions[index],
            "a receipt is not labelled with its transaction");
    require(receipt.outcome.gas_used == receipt.cumulative_gas - gas_before,
            "a receipt's gas is not its share of the block's");
    gas_before = receipt.cumulative_gas;
  }
}

}  // namespace ethidx::evm
