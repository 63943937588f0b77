// An input is an object of JSON-RPC results. Each key names a reader, or the chain of a whole block.

#include "evm/parse/replies.hpp"
#include "evm/proof/proofs.hpp"
#include "evm/proof/transaction_proofs.hpp"
#include "evm/traces/trace_checks.hpp"
#include "evm/traces/trace_rows.hpp"
#include "refusals.hpp"

namespace ethidx::fuzz {
namespace {

using Json = simdjson::dom::element;

/// With `receipts` beside a block's own members, one input reaches the proofs that need both.
void read_block(Json result, const Chain& chain) {
  const evm::Header header = evm::parse_full_block(result, chain, true);
  may_refuse([&] { evm::prove_header(chain, header); });
  may_refuse([&] { evm::prove_body(chain, header); });
  Json listed;
  if (result["receipts"].get(listed) != simdjson::SUCCESS) return;
  const evm::Receipts receipts =
      evm::parse_receipts(listed, evm::state_sync_transaction(chain, header.ref), evm::Detail::transactions);
  may_refuse([&] { evm::prove_by_bloom(chain, header, receipts.logs); });
  may_refuse([&] { evm::prove_by_receipts(chain, header, receipts); });
  may_refuse([&] { evm::prove_outcomes(chain, header, receipts); });
}

/// The transaction is made to fit the root, so that an input gets past the first checks.
void read_traces(std::vector<evm::CallTree> trees) {
  for (evm::CallTree& tree : trees) {
    const evm::Frame root = tree.frames.empty() ? evm::Frame() : tree.frames.front();
    const Transaction transaction{.from = root.from.value_or(Address{}),
                                  .to = root.to,
                                  .value = root.value.value_or(Uint256{}),
                                  .input = root.input};
    evm::fault_in_trace(tree, {transaction, std::span<const Log>(), true});
    if (evm::fault_in_trace(tree, {transaction})) continue;
    const std::vector<Trace> rows = evm::rows_of(std::move(tree), transaction);
    expect(std::ranges::adjacent_find(rows, std::greater_equal(), &Trace::path) == rows.end(),
           "paths ascend");
    for (const Trace& row : rows)
      expect(is_storable(row.type) && is_storable(row.error.value_or("")), "a trace can be stored");
  }
}

void read_result(std::string_view reader, Json result) {
  if (reader == "number") evm::parse_number(result);
  if (reader == "logs") evm::parse_logs(result);
  if (reader == "header") evm::parse_header(result);
  if (reader == "receipt") evm::parse_receipt_logs(result);
  if (reader == "receipts") evm::parse_receipts(result, std::nullopt);
  if (reader == "withdrawals") evm::parse_withdrawals(result, {});
  if (reader == "calls") read_traces(evm::parse_call_trees(result));
  if (reader == "flat") read_traces(evm::parse_flat_traces(result).trees);
  if (const auto chain = chain_named(reader)) read_block(result, *chain);
}

}  // namespace

void try_input(std::string_view input) {
  static simdjson::dom::parser parser;
  simdjson::dom::object results;
  if (parser.parse(input.data(), input.size()).get(results) != simdjson::SUCCESS) return;
  for (const simdjson::dom::key_value_pair result : results)
    may_refuse([&] { read_result(result.key, result.value); });
}

}  // namespace ethidx::fuzz
