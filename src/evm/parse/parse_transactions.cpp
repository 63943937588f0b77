#include "ethidx/base/keccak.hpp"
#include "ethidx/evm/trie.hpp"
#include "fields.hpp"
#include "proof/quirks.hpp"
#include "proof/sender.hpp"
#include "proof/transaction_encoding.hpp"
#include "replies.hpp"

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
  if (!json) return std::nullopt;
  if (std::string_view text; json->get(text) == simdjson::SUCCESS && (text.empty() || text == "0x"))
    return std::nullopt;
  return required(address_in(*json), "a transaction's addresses");
}

int32_t type_of(object fields) {
  const std::optional<element> json = member(fields, "type");
  const std::optional<int64_t> type = json ? quantity_in(*json) : 0;
  if (!type || *type > INT32_MAX) malformed("a transaction's type");
  return static_cast<int32_t>(*type);
}

/// A type with a list of calls has none.
Bytes input_of(object fields) {
  const std::optional<element> input = input_member(fields);
  return input ? required(bytes_in(*input), "a transaction's input") : Bytes();
}

Address sender_of(object fields) {
  const std::optional<Address> sender = address_at(fields, "from");
  // A chain's own types may have none.
  if (!sender && type_of(fields) <= last_ethereum_type) malformed("a transaction's sender");
  return sender.value_or(Address{});
}

Transaction parse_transaction(object fields, const BlockRef& block, int64_t index) {
  Transaction transaction{.block_number = block.number,
                          .index = index,
                          .hash = expect_hash(fields["hash"], "a transaction's hash"),
                          .block_hash = block.hash,
                          .timestamp_s = block.timestamp_s,
                          .type = type_of(fields),
                          .from = sender_of(fields),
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
  if (transaction.type == blob_type) transaction.max_fee_per_blob_gas = number_at(fields, "maxFeePerBlobGas");
  return transaction;
}

/// Notes in the body why a transaction does not hash to its hash.
void note_mismatch(const Chain& chain, object fields, Encoding encoding, Header& header) {
  Body& body = header.body;
  const Transaction& transaction = body.transactions.back();
  // Here the hash shows that it has an input, so storing an empty one would be false.
  const bool hashes_as_ethereum = chain.is_standard_at(header.ref.number) || header.hash_matches;
  if (hashes_as_ethereum && transaction.type <= last_ethereum_type && is_signed(fields) &&
      !input_member(fields) && !member(fields, "calls")) {
    malformed("a transaction's input");
  }
  if (encoding == Encoding::certain) body.false_hash = transaction.index;
  body.unknown_encodings |= encoding == Encoding::uncertain;
  body.lacks_fields |= encoding == Encoding::incomplete;
}

}  // namespace

Header parse_full_block(element json, const Chain& chain, bool recovers_senders) {
  Header header = parse_header(json);
  Body& body = header.body;
  const std::optional<Hash32> state_sync = state_sync_transaction(chain, header.ref);
  std::vector<Bytes> encodings;
  std::vector<size_t> system_leaves;
  std::vector<size_t> repeated_leaves;
  for (const element item : expect<simdjson::dom::array>(json["transactions"], "a block's transactions")) {
    const auto fields = expect<object>(item, "a block, which lists only the hashes of its transactions");
    const size_t index = body.transactions.size();
    Transaction transaction = parse_transaction(fields, header.ref, static_cast<int64_t>(index));
    const auto [hash, type] = std::pair(transaction.hash, transaction.type);
    const bool is_repeat = index == header.transactions.size() || header.transactions[index] != hash;
    if (!is_repeat) body.transactions.push_back(std::move(transaction));
    if (hash == state_sync) continue;
    if (type == polygon_state_sync_type && has_state_sync(chain) && index + 1 == header.transactions.size()) {
      body.ends_in_state_sync = true;
      continue;
    }
    if (is_repeat) repeated_leaves.push_back(encodings.size());
    if (type == 0 && !is_signed(fields)) system_leaves.push_back(encodings.size());
    const Encoding encoding =
        encode_transaction(fields, type, chain.is_standard_at(header.ref.number), encodings.emplace_back());
    if (is_repeat) continue;
    if (keccak256(encodings.back()) != hash) {
      note_mismatch(chain, fields, encoding, header);
    } else if (recovers_senders && type <= last_ethereum_type && has_real_signature(fields) &&
               recover_sender(fields, type) != body.transactions.back().from) {
      body.false_sender = body.transactions.back().index;
    }
  }
  const std::vector<ByteView> leaves(encodings.begin(), encodings.end());
  body.root = ordered_trie_root(leaves);
  // A repeat is the chain's if the root has it, and otherwise the endpoint's.
  if (!repeated_leaves.empty() && body.root != header.transactions_root)
    body.root = trie_root_without(leaves, repeated_leaves);
  if (!system_leaves.empty()) body.root_without_system = trie_root_without(leaves, system_leaves);
  return header;
}

ReceiptFacts parse_receipt_facts(element json) {
  const auto fields = expect<object>(json, "a receipt");
  const std::optional<element> status = member(fields, "status");
  const std::optional<element> block_number = member(fields, "blockNumber");
  const std::optional<element> cumulative_gas = member(fields, "cumulativeGasUsed");
  return {
      .transaction = expect_hash(fields["transactionHash"], "a receipt's transactionHash"),
      .block_hash = expect_hash(fields["blockHash"], "a receipt's blockHash"),
      .block_number = block_number ? quantity_in(*block_number) : std::nullopt,
      .type = type_of(fields),
      .from = address_at(fields, "from"),
      .cumulative_gas = cumulative_gas ? parse_number(*cumulative_gas) : 0,
      .outcome = {.succeeded = status ? std::optional(required(status_in(*status), "a receipt's status") != 0)
                                      : std::nullopt,
                  .gas_used = expect_quantity(fields["gasUsed"], "a receipt's gasUsed"),
                  .created = address_at(fields, "contractAddress"),
                  .effective_gas_price = number_at(fields, "effectiveGasPrice"),
                  .blob_gas_used = number_at(fields, "blobGasUsed"),
                  .blob_gas_price = number_at(fields, "blobGasPrice"),
                  .l1_fee = number_at(fields, "l1Fee")}};
}

}  // namespace ethidx::evm
