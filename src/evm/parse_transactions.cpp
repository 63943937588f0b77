#include "ethidx/base/keccak.hpp"
#include "ethidx/evm/trie.hpp"
#include "fields.hpp"
#include "proofs.hpp"
#include "replies.hpp"
#include "transaction_encoding.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;
using simdjson::dom::object;

// `name` is always ethidx's own text.

std::optional<Uint256> number_at(object fields, std::string_view name) {
  const std::optional<element> json = member(fields, name);
  if (!json) return std::nullopt;
  const std::optional<Uint256> number = big_quantity_in(*json);
  if (!number) malformed("a transaction's " + std::string(name));
  return number;
}

std::optional<Address> address_at(object fields, std::string_view name) {
  const std::optional<element> json = member(fields, name);
  if (!json || (json->is_string() && std::string_view(*json) == "0x")) return std::nullopt;
  return expect_hex<Address>(*json, "a transaction's addresses");
}

int32_t type_of(object fields) {
  const std::optional<element> json = member(fields, "type");
  const std::optional<int64_t> type = json ? quantity_in(*json) : 0;
  if (!type || *type > INT32_MAX) malformed("a transaction's type");
  return static_cast<int32_t>(*type);
}

Bytes input_of(object fields) {
  constexpr std::string_view what = "a transaction's input";
  std::optional<Bytes> input = parse_hex(expect<std::string_view>(fields["input"], what));
  if (!input) malformed(what);
  return std::move(*input);
}

Transaction parse_transaction(object fields, const BlockRef& block, int64_t index) {
  Transaction transaction{.block_number = block.number,
                          .index = index,
                          .hash = expect_hex<Hash32>(fields["hash"], "a transaction's hash"),
                          .block_hash = block.hash,
                          .timestamp_s = block.timestamp_s,
                          .type = type_of(fields),
                          .from = expect_hex<Address>(fields["from"], "a transaction's sender"),
                          .to = address_at(fields, "to"),
                          .value = number_at(fields, "value").value_or(Uint256{}),
                          .input = input_of(fields),
                          .nonce = number_at(fields, "nonce"),
                          .gas_limit = number_at(fields, "gas"),
                          .gas_price = number_at(fields, "gasPrice")};
  // Some nodes fill these in for types that have none, where no hash would cover them.
  if (transaction.type >= 2) {
    transaction.max_fee_per_gas = number_at(fields, "maxFeePerGas");
    transaction.max_priority_fee_per_gas = number_at(fields, "maxPriorityFeePerGas");
  }
  if (transaction.type == 3) transaction.max_fee_per_blob_gas = number_at(fields, "maxFeePerBlobGas");
  return transaction;
}

}  // namespace

Header parse_full_block(element json, const Chain& chain) {
  Header header = parse_header(json);
  Body& body = header.body;
  const std::optional<Hash32> state_sync = state_sync_transaction(chain, header.ref);
  std::vector<Bytes> encodings;
  for (const element item : expect<simdjson::dom::array>(json["transactions"], "a block's transactions")) {
    const auto fields = expect<object>(item, "a block, which lists only the hashes of its transactions");
    const auto index = static_cast<int64_t>(body.transactions.size());
    const Transaction& transaction =
        body.transactions.emplace_back(parse_transaction(fields, header.ref, index));
    if (transaction.hash == state_sync) continue;
    const bool is_sure = encode_transaction(fields, transaction.type, chain.is_standard_at(header.ref.number),
                                            encodings.emplace_back());
    if (keccak256(encodings.back()) == transaction.hash) continue;
    if (is_sure) body.false_hash = index;
    body.unknown_encodings |= !is_sure;
  }
  body.root = ordered_trie_root(std::vector<ByteView>(encodings.begin(), encodings.end()));
  return header;
}

ReceiptFacts parse_receipt_facts(element json) {
  const auto fields = expect<object>(json, "a receipt");
  const std::optional<element> status = member(fields, "status");
  const std::optional<element> cumulative_gas = member(fields, "cumulativeGasUsed");
  return {.transaction = expect_hex<Hash32>(fields["transactionHash"], "a receipt's transactionHash"),
          .block_hash = expect_hex<Hash32>(fields["blockHash"], "a receipt's blockHash"),
          .from = address_at(fields, "from"),
          .cumulative_gas = cumulative_gas ? parse_number(*cumulative_gas) : 0,
          .outcome = {.succeeded = status ? std::optional(parse_number(*status) != 0) : std::nullopt,
                      .gas_used = expect_quantity(fields["gasUsed"], "a receipt's gasUsed"),
                      .created = address_at(fields, "contractAddress"),
                      .effective_gas_price = number_at(fields, "effectiveGasPrice"),
                      .blob_gas_used = number_at(fields, "blobGasUsed"),
                      .blob_gas_price = number_at(fields, "blobGasPrice"),
                      .l1_fee = number_at(fields, "l1Fee")}};
}

}  // namespace ethidx::evm
