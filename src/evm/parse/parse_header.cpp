#include <set>

#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/evm/rlp.hpp"
#include "fields.hpp"
#include "replies.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;
using simdjson::dom::object;

enum class Form { bytes, word, address, integer };

struct HashedField {
  std::string_view name;
  Form form = Form::word;
};

// In fork order. Those that are present are hashed, whatever the block's number or time.
constexpr size_t original_fields = 15;
constexpr std::array<HashedField, 23> hashed_fields{{
    {"parentHash"},
    {"sha3Uncles"},
    {"miner", Form::address},
    {"stateRoot"},
    {"transactionsRoot"},
    {"receiptsRoot"},
    {"logsBloom", Form::bytes},
    {"difficulty", Form::integer},
    {"number", Form::integer},
    {"gasLimit", Form::integer},
    {"gasUsed", Form::integer},
    {"timestamp", Form::integer},
    {"extraData", Form::bytes},
    {"mixHash"},
    {"nonce", Form::bytes},
    {"baseFeePerGas", Form::integer},
    {"withdrawalsRoot"},
    {"blobGasUsed", Form::integer},
    {"excessBlobGas", Form::integer},
    {"parentBeaconBlockRoot"},
    {"requestsHash"},
    {"blockAccessListHash"},
    {"slotNumber", Form::integer},
}};

constexpr std::array<std::string_view, 13> unhashed_fields{
    "hash",       "size",           "totalDifficulty", "transactions", "uncles",   "withdrawals", "author",
    "sealFields", "milliTimestamp", "l1BlockNumber",   "sendCount",    "sendRoot", "requests"};

/// Hands the value's bytes to `take`. Returns false if it is unreadable.
template <class Take>
bool read_header_field(element json, Form form, Take take) {
  const auto put = [&](const auto& value) {
    if (value) take(*value);
    return value.has_value();
  };
  switch (form) {
    case Form::bytes: return put(bytes_in(json));
    case Form::word: return put(word_in(json));
    case Form::address: return put(address_in(json));
    case Form::integer: return put(big_quantity_in(json));
  }
  return false;
}

std::optional<Hash32> hash_of(object header) {
  Bytes encoded;
  RlpWriter rlp(encoded);
  const size_t list = rlp.begin_list();
  for (const auto& [name, form] : hashed_fields) {
    const std::optional<element> value = member(header, name);
    const auto encode = [&, is_integer = form == Form::integer](ByteView bytes) {
      is_integer ? rlp.big_integer(bytes) : rlp.bytes(bytes);
    };
    if (value && !read_header_field(*value, form, encode)) return std::nullopt;
  }
  rlp.end_list(list);
  return keccak256(encoded);
}

/// Forks only add fields, so one is missing if it is among the first, or a later one is there.
bool lacks_header_fields(object header) {
  const auto is_absent = [&](const HashedField& field) { return !member(header, field.name); };
  const auto* const first_absent = std::ranges::find_if(hashed_fields, is_absent);
  return first_absent < hashed_fields.begin() + original_fields ||
         !std::all_of(first_absent, hashed_fields.end(), is_absent);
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

Bloom bloom_or_zero(object header) {
  std::string_view text;
  return header["logsBloom"].get(text) == simdjson::SUCCESS ? parse_hex_as<Bloom>(text).value_or(Bloom{})
                                                            : Bloom{};
}

Hash32 root_or_zero(object header, std::string_view name) {
  const std::optional<element> json = member(header, name);
  return json ? word_in(*json).value_or(Hash32{}) : Hash32{};
}

/// Some relays list a transaction twice.
std::vector<Hash32> distinct_transactions(object header) {
  std::vector<Hash32> hashes;
  simdjson::dom::array list;
  if (header["transactions"].get(list) != simdjson::SUCCESS) return hashes;
  std::set<Hash32> seen;
  for (const element item : list) {
    constexpr std::string_view what = "a block's transactions";
    const Hash32 hash = item.is_object() ? expect_hash(item["hash"], what) : expect_hash(item, what);
    if (seen.insert(hash).second) hashes.push_back(hash);
  }
  return hashes;
}

}  // namespace

Header parse_header(element json) {
  const auto fields = expect<object>(json, "a block");
  const auto read = [&](std::string_view name, auto reader, std::string_view what) {
    return required(reader(expect<element>(fields[name], what)), what);
  };
  Header header{.ref = {expect_quantity(fields["number"], "a block's number"),
                        expect_hash(fields["hash"], "a block's hash"),
                        read("parentHash", word_in, "a block's parentHash"),
                        read("timestamp", seconds_in, "a block's timestamp")},
                .bloom = bloom_or_zero(fields),
                .receipts_root = root_or_zero(fields, "receiptsRoot"),
                .transactions_root = root_or_zero(fields, "transactionsRoot"),
                .transactions = distinct_transactions(fields)};
  header.hash_matches = hash_of(fields) == header.ref.hash;
  header.unknown_fields = has_unknown_fields(fields);
  header.lacks_fields = !header.hash_matches && lacks_header_fields(fields);
  header.has_base_fee = member(fields, "baseFeePerGas").has_value();
  header.has_withdrawals = member(fields, "withdrawalsRoot").has_value();
  header.settles_earlier_blocks = member(fields, "settledHeight").has_value();
  return header;
}

std::map<std::string_view, Bytes> parse_header_fields(element json) {
  std::map<std::string_view, Bytes> fields;
  for (const HashedField& field : hashed_fields) {
    if (const std::optional<element> value = member(expect<object>(json, "a block"), field.name))
      read_header_field(*value, field.form,
                        [&](ByteView bytes) { fields[field.name].assign(bytes.begin(), bytes.end()); });
  }
  return fields;
}

}  // namespace ethidx::evm
