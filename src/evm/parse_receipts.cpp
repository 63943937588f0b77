#include "ethidx/evm/rlp.hpp"
#include "ethidx/evm/trie.hpp"
#include "fields.hpp"
#include "replies.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;

constexpr int64_t op_deposit = 0x7e;
constexpr int64_t arbitrum_legacy = 0x78;
constexpr std::array<int64_t, 14> known_types{
    0, 1, 2, 3, 4, 0x64, 0x65, 0x66, 0x68, 0x69, 0x6a, arbitrum_legacy, op_deposit, 0x7f};

/// The fields of a receipt that matter here, found in one pass. One that is null counts as absent.
struct Fields {
  explicit Fields(element json) {
    for (const auto [key, value] : expect<simdjson::dom::object>(json, "a receipt")) {
      if (value.is_null()) continue;
      if (key == "logs") logs = value;
      if (key == "logsBloom") bloom = value;
      if (key == "blockHash") block_hash = value;
      if (key == "transactionHash") transaction = expect_hex<Hash32>(value, "a receipt's transactionHash");
      if (key == "type") type = parse_number(value);
      if (key == "status") status = parse_number(value);
      if (key == "root")
        state_root = parse_hex_as<Hash32>(expect<std::string_view>(value, "a receipt's root"));
      if (key == "cumulativeGasUsed") cumulative_gas = parse_number(value);
      if (key == "depositNonce") deposit_nonce = parse_number(value);
      if (key == "depositReceiptVersion") deposit_version = parse_number(value);
    }
  }

  std::optional<element> logs;
  std::optional<element> bloom;
  std::optional<element> block_hash;
  Hash32 transaction{};
  int64_t type = 0;
  std::optional<int64_t> status;
  std::optional<Hash32> state_root;
  int64_t cumulative_gas = 0;
  int64_t deposit_nonce = 0;
  std::optional<int64_t> deposit_version;
};

// The root vouches for the logs themselves, so the receipt's own bloom saves hashing each topic again.
Bloom bloom_of(const Fields& receipt, std::span<const Log> logs) {
  if (receipt.bloom) return expect_hex<Bloom>(*receipt.bloom, "a receipt's logsBloom");
  Bloom bloom{};
  for (const Log& log : logs) add_to_bloom(bloom, log.body);
  return bloom;
}

void encode_logs(std::span<const Log> logs, RlpWriter& rlp) {
  const size_t list = rlp.begin_list();
  for (const Log& log : logs) {
    const size_t item = rlp.begin_list();
    rlp.bytes(log.body.address);
    const size_t topics = rlp.begin_list();
    for (const Hash32& topic : log.body.topics()) rlp.bytes(topic);
    rlp.end_list(topics);
    rlp.bytes(log.body.data);
    rlp.end_list(item);
  }
  rlp.end_list(list);
}

void encode_receipt(const Fields& receipt, std::span<const Log> logs, Bytes& out) {
  if (receipt.type != 0 && receipt.type != arbitrum_legacy) out.push_back(static_cast<uint8_t>(receipt.type));
  RlpWriter rlp(out);
  const size_t list = rlp.begin_list();
  // Before Byzantium the outcome was a state root. Some nodes send a zero one beside the status.
  if (receipt.state_root && (!receipt.status || *receipt.state_root != Hash32{})) {
    rlp.bytes(*receipt.state_root);
  } else {
    rlp.integer(static_cast<uint64_t>(receipt.status.value_or(0)));
  }
  rlp.integer(static_cast<uint64_t>(receipt.cumulative_gas));
  rlp.bytes(bloom_of(receipt, logs));
  encode_logs(logs, rlp);
  if (receipt.type == op_deposit && receipt.deposit_version) {
    rlp.integer(static_cast<uint64_t>(receipt.deposit_nonce));
    rlp.integer(static_cast<uint64_t>(*receipt.deposit_version));
  }
  rlp.end_list(list);
}

}  // namespace

Receipts parse_receipts(element json, const std::optional<Hash32>& outside_root, Detail detail) {
  Receipts receipts;
  Bytes encoded;
  std::vector<size_t> ends;
  for (const element item : expect<simdjson::dom::array>(json, "the list of receipts")) {
    const Fields receipt(item);
    // Hedera repeats receipts.
    if (!receipts.transactions.empty() && receipts.transactions.back() == receipt.transaction) continue;
    if (!receipt.logs) malformed("a receipt, which lacks its logs");
    if (receipts.transactions.empty() && receipt.block_hash)
      receipts.block_hash = expect_hex<Hash32>(*receipt.block_hash, "a receipt's blockHash");
    if (detail == Detail::transactions) receipts.facts.push_back(parse_receipt_facts(item));
    const size_t first_log = receipts.logs.size();
    for (const element log : expect<simdjson::dom::array>(*receipt.logs, "a receipt's logs")) {
      receipts.logs.push_back(parse_log(log));
    }
    receipts.log_counts.push_back(receipts.logs.size() - first_log);
    receipts.transactions.push_back(receipt.transaction);
    receipts.unknown_types |= std::ranges::find(known_types, receipt.type) == known_types.end();
    if (receipt.transaction == outside_root) continue;
    encode_receipt(receipt, std::span(receipts.logs).subspan(first_log), encoded);
    ends.push_back(encoded.size());
  }

  receipts.root = ordered_trie_root(cut_at(encoded, ends));
  return receipts;
}

std::optional<std::vector<Log>> parse_receipt_logs(element json) {
  if (json.is_null()) return std::nullopt;
  return parse_logs(expect<element>(json["logs"], "a receipt's logs"));
}

}  // namespace ethidx::evm
