#include "ethidx/base/keccak.hpp"
#include "ethidx/evm/rlp.hpp"
#include "fields.hpp"
#include "replies.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;
using simdjson::dom::object;

struct HashedField {
  std::string_view name;
  bool is_integer = false;
};

// In fork order. Those that are present are hashed, whatever the block's number or time.
constexpr std::array<HashedField, 23> hashed_fields{{
    {"parentHash"},
    {"sha3Uncles"},
    {"miner"},
    {"stateRoot"},
    {"transactionsRoot"},
    {"receiptsRoot"},
    {"logsBloom"},
    {"difficulty", true},
    {"number", true},
    {"gasLimit", true},
    {"gasUsed", true},
    {"timestamp", true},
    {"extraData"},
    {"mixHash"},
    {"nonce"},
    {"baseFeePerGas", true},
    {"withdrawalsRoot"},
    {"blobGasUsed", true},
    {"excessBlobGas", true},
    {"parentBeaconBlockRoot"},
    {"requestsHash"},
    {"blockAccessListHash"},
    {"slotNumber", true},
}};

constexpr std::array<std::string_view, 13> unhashed_fields{
    "hash",       "size",           "totalDifficulty", "transactions", "uncles",   "withdrawals", "author",
    "sealFields", "milliTimestamp", "l1BlockNumber",   "sendCount",    "sendRoot", "requests"};

std::optional<Bytes> bytes_of(element json, bool is_integer) {
  std::string_view text;
  if (json.get(text) != simdjson::SUCCESS || text.size() < 2) return std::nullopt;
  return is_integer && text.size() % 2 == 1 ? parse_hex("0x0" + std::string(text.substr(2)))
                                            : parse_hex(text);
}

std::optional<Hash32> hash_of(object header) {
  Bytes encoded;
  RlpWriter rlp(encoded);
  const size_t list = rlp.begin_list();
  for (const auto& [name, is_integer] : hashed_fields) {
    element value;
    if (header[name].get(value) != simdjson::SUCCESS || value.is_null()) continue;
    const std::optional<Bytes> bytes = bytes_of(value, is_integer);
    if (!bytes) return std::nullopt;
    is_integer ? rlp.big_integer(*bytes) : rlp.bytes(*bytes);
  }
  rlp.end_list(list);
  return keccak256(encoded);
}

bool has_unknown_fields(object header) {
  for (const auto [key, value] : header) {
    if (std::ranges::find(hashed_fields, key, &HashedField::name) == hashed_fields.end() &&
        std::ranges::find(unhashed_fields, key) == unhashed_fields.end()) {
      return true;
    }
  }
  return false;
}

template <class Fixed>
Fixed hex_or_zero(simdjson::simdjson_result<element> json) {
  std::string_view text;
  return json.get(text) == simdjson::SUCCESS ? parse_hex_as<Fixed>(text).value_or(Fixed{}) : Fixed{};
}

}  // namespace

Header parse_header(element json) {
  const auto fields = expect<object>(json, "a block");
  Header header{.ref = {expect_quantity(fields["number"], "a block's number"),
                        expect_hex<Hash32>(fields["hash"], "a block's hash"),
                        expect_hex<Hash32>(fields["parentHash"], "a block's parentHash"),
                        expect_quantity(fields["timestamp"], "a block's timestamp")},
                .bloom = hex_or_zero<Bloom>(fields["logsBloom"]),
                .receipts_root = hex_or_zero<Hash32>(fields["receiptsRoot"]),
                .transactions_root = hex_or_zero<Hash32>(fields["transactionsRoot"])};
  if (!is_storable_time(header.ref.timestamp_s)) malformed("a block's timestamp");
  if (simdjson::dom::array list; fields["transactions"].get(list) == simdjson::SUCCESS) {
    for (const element item : list) {
      constexpr std::string_view what = "a block's transactions";
      header.transactions.push_back(item.is_object() ? expect_hex<Hash32>(item["hash"], what)
                                                     : expect_hex<Hash32>(item, what));
    }
  }
  header.hash_matches = hash_of(fields) == header.ref.hash;
  header.unknown_fields = has_unknown_fields(fields);
  return header;
}

}  // namespace ethidx::evm
