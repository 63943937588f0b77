#include <boost/json/parse.hpp>
#include <catch2/catch.hpp>
#include <map>

#include "ethidx/base/files.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/evm/bloom.hpp"
#include "ethidx/evm/rlp.hpp"
#include "ethidx/evm/trie.hpp"
#include "support/shared_data.hpp"

namespace ethidx::evm {
namespace {

namespace json = boost::json;

// The trie as the yellow paper defines it, on strings, sharing nothing with the code under test but Keccak.
namespace plain {

using Entries = std::map<std::string, std::string>;  // by key, one nibble a character

std::string big_endian(size_t number) {
  return number == 0 ? "" : big_endian(number >> 8) + static_cast<char>(number & 0xff);
}

std::string prefixed(size_t tag, const std::string& payload) {
  if (payload.size() < 56) return static_cast<char>(tag + payload.size()) + payload;
  const std::string length = big_endian(payload.size());
  return static_cast<char>(tag + 55 + length.size()) + length + payload;
}

std::string item(const std::string& bytes) {
  return bytes.size() == 1 && static_cast<uint8_t>(bytes[0]) < 0x80 ? bytes : prefixed(0x80, bytes);
}

std::string path(std::string nibbles, char flag) {
  nibbles =
      (nibbles.size() % 2 == 1 ? std::string{static_cast<char>(flag + 1)} : std::string{flag, 0}) + nibbles;
  std::string bytes;
  for (size_t i = 0; i < nibbles.size(); i += 2) bytes += static_cast<char>(nibbles[i] * 16 + nibbles[i + 1]);
  return item(bytes);
}

std::string reference(const std::string& node) {
  return node.size() < 32 ? node : item(std::string(as_text(keccak256(node))));
}

std::string node(const Entries& entries, size_t depth) {
  if (entries.empty()) return item("");
  const auto& [first, value] = *entries.begin();
  if (entries.size() == 1) return prefixed(0xc0, path(first.substr(depth), 2) + item(value));
  size_t shared = depth;
  while (first[shared] == entries.rbegin()->first[shared]) ++shared;
  if (shared > depth) {
    return prefixed(0xc0, path(first.substr(depth, shared - depth), 0) + reference(node(entries, shared)));
  }
  std::array<Entries, 16> branches;
  for (const auto& entry : entries) branches.at(entry.first[depth]).insert(entry);
  std::string payload;
  for (const Entries& branch : branches) payload += reference(node(branch, depth + 1));
  return prefixed(0xc0, payload + item(""));
}

Hash32 root(const std::vector<std::string>& values) {
  Entries entries;
  for (size_t i = 0; i < values.size(); ++i) {
    std::string key;
    for (const uint8_t byte : item(big_endian(i)))
      key += {static_cast<char>(byte / 16), static_cast<char>(byte % 16)};
    entries[key] = values[i];
  }
  return keccak256(node(entries, 0));
}

}  // namespace plain

/// Values of 1 to `longest` bytes.
void check_trie(size_t count, size_t longest) {
  std::vector<std::string> values;
  values.reserve(count);
  for (size_t i = 0; i < count; ++i) values.emplace_back(1 + i * 7 % longest, static_cast<char>(i * 31 + 1));
  std::vector<ByteView> views;
  views.reserve(count);
  for (const std::string& value : values) views.push_back(as_bytes(value));
  CAPTURE(count, longest);
  CHECK(to_hex(ordered_trie_root(views)) == to_hex(plain::root(values)));
}

template <class Fixed>
Fixed hex_at(const json::value& value) {
  return parse_hex_as<Fixed>(value.as_string()).value();
}

LogBody body_of(const json::value& log) {
  LogBody body{.address = hex_at<Address>(log.at("address"))};
  for (const json::value& topic : log.at("topics").as_array()) {
    body.topic_slots.at(body.topic_count++) = hex_at<Hash32>(topic);
  }
  return body;
}

// The expected values of the two RLP tests are from encodeRlp in ethers 6.
TEST_CASE("RLP gives numbers and short strings their shortest form") {
  Bytes out;
  RlpWriter rlp(out);
  const size_t outer = rlp.begin_list();
  rlp.big_integer(Bytes{0, 0});
  rlp.integer(0x7f);
  rlp.integer(0x80);
  rlp.big_integer(Bytes{0, 4, 0});
  const size_t inner = rlp.begin_list();
  rlp.bytes(as_bytes("dog"));
  rlp.raw(Bytes{0xc0});
  rlp.end_list(inner);
  rlp.integer(UINT64_MAX);
  rlp.end_list(outer);
  CHECK(to_hex(out) == "0xd6807f8180820400c583646f67c088ffffffffffffffff");
}

TEST_CASE("RLP spells out lengths from 56 bytes on, in nested lists too") {
  Bytes out;
  RlpWriter rlp(out);
  const auto list_of = [&](size_t bytes) {
    const size_t mark = rlp.begin_list();
    rlp.bytes(Bytes(bytes, 0xab));
    rlp.end_list(mark);
  };
  const size_t outer = rlp.begin_list();
  list_of(55);
  list_of(54);
  rlp.bytes(Bytes(56, 0xab));
  list_of(70'000);
  rlp.end_list(outer);
  CHECK(to_hex(keccak256(out)) == "0x85341757bb3dae7da2321043122dd565afae4d8e59cf091617638cb693c3d83b");
}

TEST_CASE("the empty trie has the well-known root") {
  CHECK(to_hex(ordered_trie_root({})) ==
        "0x56e81f171bcc55a6ff8345e692c0f86e5b48e01b996cadc001622fb5e363b421");
}

TEST_CASE("the root agrees with a plain trie wherever keys change length, with embedded and hashed nodes") {
  for (const size_t count : {1, 2, 3, 16, 17, 127, 128, 129, 130, 145, 255, 256, 257, 258, 273, 513, 4097}) {
    for (const size_t longest : {1, 40, 600}) check_trie(count, longest);
  }
  check_trie(65'537, 40);
  check_trie(65'900, 3);
}

TEST_CASE("the logs of each recorded Ethereum block give its bloom") {
  const auto folder = test::shared_data("blocks/ethereum");
  if (!folder) return;
  for (const auto& file : std::filesystem::directory_iterator(*folder)) {
    INFO(file.path());
    const json::value recorded = json::parse(read_text_file(file.path(), 1 << 28));
    Bloom bloom{};
    for (const json::value& receipt : recorded.at("receipts").as_array()) {
      for (const json::value& log : receipt.at("logs").as_array()) add_to_bloom(bloom, body_of(log));
    }
    CHECK(to_hex(bloom) == recorded.at("block").at("logsBloom").as_string().c_str());
  }
}

TEST_CASE("a bloom allows a filter if it has one alternative of every part") {
  Bloom bloom{};
  CHECK(is_empty(bloom));
  CHECK_FALSE(BloomQuery(Filter{}).allowed_by(bloom));
  add_to_bloom(bloom, {.address = {1}, .topic_count = 2, .topic_slots = {Hash32{2}, Hash32{3}, Hash32{4}}});
  CHECK_FALSE(is_empty(bloom));

  Filter filter;
  CHECK(BloomQuery(filter).allowed_by(bloom));
  filter.addresses = {Address{9}};
  CHECK_FALSE(BloomQuery(filter).allowed_by(bloom));
  filter.addresses.insert(Address{1});
  filter.topics[1] = {Hash32{3}, Hash32{8}};
  CHECK(BloomQuery(filter).allowed_by(bloom));
  filter.topics[2] = {Hash32{4}};
  CHECK_FALSE(BloomQuery(filter).allowed_by(bloom));
}

}  // namespace
}  // namespace ethidx::evm
