#include "transaction_proofs.hpp"

#include <fmt/core.h>

#include "proofs.hpp"

namespace ethidx::evm {

void prove_body(const Chain& chain, const Header& header) {
  const Body& body = header.body;
  const bool is_standard = chain.is_standard_at(header.ref.number);
  // A chain that hashes its headers as Ethereum does is taken to do the same with Ethereum's transactions.
  const Failure mismatch = lie_if(is_standard || header.hash_matches);
  const auto fail = [&](Failure failure, std::string_view fault) {
    fail_proof(failure, header, Verification::bloom, fault);
  };
  if (body.false_hash)
    fail(mismatch, fmt::format("transaction {} does not hash to its hash", *body.false_hash));
  if (body.false_sender) {
    fail_proof(mismatch, header, Verification::receipts,
               fmt::format("transaction {} was not signed by its sender", *body.false_sender));
  }
  if (body.unknown_encodings)
    fail(Failure::unknown_format, "a transaction is of a kind that ethidx cannot hash");
  if (body.lacks_fields) fail(Failure::incomplete, "a transaction lacks a field that its hash covers");
  if (body.root == header.transactions_root || body.ends_in_state_sync) return;
  if (!is_standard && body.root_without_system == header.transactions_root) {
    if (chain.has_system_transactions_outside_roots()) return;
    fail(Failure::incomplete, "system transactions lie outside the roots");
  }
  const bool has_blobs =
      std::ranges::any_of(body.transactions, [](const Transaction& one) { return one.type == blob_type; });
  fail(has_blobs && has_sidecars_in_root(chain) ? Failure::unknown_format : mismatch,
       "the transactions do not reproduce the transactions root");
}

void prove_outcomes(const Chain& chain, const Header& header, const Receipts& receipts) {
  prove_by_receipts(chain, header, receipts);
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds)
      fail_proof(lie_if(chain.is_standard_at(header.ref.number)), header, Verification::receipts, fault);
  };
  const std::optional<Hash32> state_sync = state_sync_transaction(chain, header.ref);
  const auto is_in_root = [&](const Hash32& transaction) { return transaction != state_sync; };
  require(std::ranges::count_if(header.transactions, is_in_root) ==
              std::ranges::count_if(receipts.facts, is_in_root, &ReceiptFacts::transaction),
          "the receipts are not as many as the transactions");
  // A made-up state sync would otherwise spare a false block the transactions root.
  require(!header.body.ends_in_state_sync ||
              (!receipts.facts.empty() && receipts.facts.back().type == polygon_state_sync_type),
          "the last transaction is no state sync");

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
