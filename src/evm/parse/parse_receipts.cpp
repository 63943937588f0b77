#include <set>

#include "ethidx/base/hex.hpp"
#include "ethidx/evm/rlp.hpp"
#include "ethidx/evm/trie.hpp"
#include "fields.hpp"
#include "replies.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;

constexpr int64_t arbitrum_legacy = 0x78;
constexpr std::array<int64_t, 15> known_types{
    0, 1, 2, 3, 4, 0x64, 0x65, 0x66, 0x68, 0x69, 0x6a, arbitrum_legacy, 0x7d, op_deposit_type, 0x7f};

/// Some nodes send "0x" where there is none.
std::optional<Hash32> state_root_in(element json) {
  return parse_hex_as<Hash32>(expect<std::string_view>(json, "a receipt's root"));
}

/// The fields of a receipt that matter here, found in one pass. One that is null counts as absent, except
/// that null logs are an empty list.
struct Fields {
  explicit Fields(element json) {
    for (const auto [key, value] : expect<simdjson::dom::object>(json, "a receipt")) {
      if (key == "logs") logs = value;
      if (value.is_null()) continue;
      if (key == "blockNumber") block_number = quantity_in(value);
      if (key == "logsBloom") bloom = value;
      if (key == "blockHash") block_hash = value;
      if (key == "transactionHash") transaction = expect_hash(value, "a receipt's transactionHash");
      if (key == "type") type = parse_number(value);
      if (key == "status") status = required(status_in(value), "a receipt's status");
      if (key == "root") state_root = state_root_in(value);
      if (key == "cumulativeGasUsed") cumulative_gas = parse_number(value);
      if (key == "depositNonce") deposit_nonce = parse_number(value);
      if (key == "depositReceiptVersion") deposit_version = parse_number(value);
    }
  }

  /// Before Byzantium the outcome was a state root. Some nodes send a zero one beside the status.
  [[nodiscard]] bool has_state_root() const { return state_root && (!status || *state_root != Hash32{}); }

  std::optional<element> logs;
  std::optional<element> bloom;
  std::optional<element> block_hash;
  Hash32 transaction{};
  std::optional<BlockNumber> block_number;
  std::optional<int64_t> type;
  std::optional<int64_t> status;
  std::optional<Hash32> state_root;
  std::optional<int64_t> cumulative_gas;
  int64_t deposit_nonce = 0;
  std::optional<int64_t> deposit_version;
};

// The root vouches for the logs themselves, so the receipt's own bloom saves hashing each topic again.
Bloom bloom_of(const Fields& receipt, std::span<const Log> logs) {
  Bloom bloom{};
  if (receipt.bloom && read_hex(expect<std::string_view>(*receipt.bloom, "a receipt's logsBloom"), bloom))
    return bloom;
  bloom = {};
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
  const int64_t type = receipt.type.value_or(0);
  if (type != 0 && type != arbitrum_legacy) out.push_back(static_cast<uint8_t>(type));
  RlpWriter rlp(out);
  const size_t list = rlp.begin_list();
  if (receipt.has_state_root()) {
    rlp.bytes(receipt.state_root.value_or(Hash32{}));
  } else {
    rlp.integer(static_cast<uint64_t>(receipt.status.value_or(0)));
  }
  rlp.integer(static_cast<uint64_t>(receipt.cumulative_gas.value_or(0)));
  rlp.bytes(bloom_of(receipt, logs));
  encode_logs(logs, rlp);
  if (receipt.type == op_deposit_type && receipt.deposit_version) {
    rlp.integer(static_cast<uint64_t>(receipt.deposit_nonce));
    rlp.integer(static_cast<uint64_t>(*receipt.deposit_version));
  }
  rlp.end_list(list);
}

void note_form(const Fields& receipt, Receipts& receipts) {
  receipts.unknown_types |= std::ranges::find(known_types, receipt.type.value_or(0)) == known_types.end();
  receipts.lacks_outcome |= !receipt.cumulative_gas || (!receipt.status && !receipt.state_root);
  receipts.lacks_state_root |= !receipt.has_state_root();
  receipts.lacks_type |= !receipt.type;
  receipts.lacks_deposit_version |= receipt.type == op_deposit_type && !receipt.deposit_version;
}

void append_logs(std::optional<element> json, std::vector<Log>& logs) {
  if (!json) malformed("a receipt, which lacks its logs");
  if (json->is_null()) return;
  for (const element log : expect<simdjson::dom::array>(*json, "a receipt's logs"))
    logs.push_back(parse_log(log));
}

}  // namespace

Receipts parse_receipts(element json, const std::optional<Hash32>& outside_root, Detail detail,
                        std::optional<BlockNumber> own_block) {
  Receipts receipts;
  Bytes encoded;
  std::vector<size_t> ends;
  std::vector<size_t> system_leaves;
  std::set<std::pair<Hash32, std::optional<int64_t>>> seen;
  for (const element item : expect<simdjson::dom::array>(json, "the list of receipts")) {
    const Fields receipt(item);
    // Hedera repeats receipts.
    const bool is_new = seen.emplace(receipt.transaction, receipt.cumulative_gas).second;
    if (!is_new || (!receipts.transactions.empty() && receipts.transactions.back() == receipt.transaction))
      continue;
    if (own_block && receipt.block_number && receipt.block_number != own_block) {
      if (detail == Detail::transactions) receipts.of_other_blocks.push_back(parse_receipt_facts(item));
      continue;
    }
    if (receipts.transactions.empty() && receipt.block_hash)
      receipts.block_hash = expect_hash(*receipt.block_hash, "a receipt's blockHash");
    const size_t first_log = receipts.logs.size();
    append_logs(receipt.logs, receipts.logs);
    if (detail == Detail::transactions) receipts.facts.push_back(parse_receipt_facts(item));
    receipts.log_counts.push_back(receipts.logs.size() - first_log);
    receipts.transactions.push_back(receipt.transaction);
    if (receipt.transaction == outside_root) continue;
    note_form(receipt, receipts);
    if (receipt.type.value_or(0) == 0 && receipt.cumulative_gas == 0) system_leaves.push_back(ends.size());
    encode_receipt(receipt, std::span(receipts.logs).subspan(first_log), encoded);
    ends.push_back(encoded.size());
  }

  const std::vector<ByteView> leaves = cut_at(encoded, ends);
  receipts.root = ordered_trie_root(leaves);
  if (!system_leaves.empty()) receipts.root_without_system = trie_root_without(leaves, system_leaves);
  return receipts;
}

std::optional<std::vector<Log>> parse_receipt_logs(element json) {
  if (json.is_null()) return std::nullopt;
  std::vector<Log> logs;
  append_logs(expect<element>(json["logs"], "a receipt's logs"), logs);
  return logs;
}

}  // namespace ethidx::evm
