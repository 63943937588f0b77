#include "ethidx/abi/catalog.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::abi;

namespace {

struct Shelf : SignatureStore {
  std::vector<int32_t> declaration_ids(const std::vector<DeclarationRecord>& records) override {
    std::vector<int32_t> ids;
    for (const DeclarationRecord& record : records) {
      stored.push_back(record);
      ids.push_back(static_cast<int32_t>(stored.size()));
    }
    return ids;
  }
  std::vector<StoredSignature> find(const std::vector<Hash32>& /*topics*/) override { return {}; }
  void remember_lookups(const std::vector<StoredSignature>& /*answers*/) override {}
  std::vector<Hash32> begin_lookups(const std::vector<Hash32>& topics) override { return topics; }
  void end_lookups(const std::vector<Hash32>& /*topics*/) override {}

  /// "decoding origin declaration"
  std::string decode(const LogBody& log) {
    DecodedLog out;
    catalog.decode(log, out);
    if (out.decoding == Decoding::none) return "none " + out.event_name;
    const DeclarationRecord& record = stored.at(static_cast<size_t>(out.declaration_id - 1));
    return fmt::format("{} {} {}", to_string(out.decoding), record.origin, record.declaration);
  }

  std::vector<DeclarationRecord> stored;
  Catalog catalog{*this};
  Hash32 topic = topic_of(parse_declaration("Paid(address,uint256)"));
  LogBody paid{
      Address{1}, 2, {topic, Hash32{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xab, 0xcd}}, Bytes(32, 0xee)};
};

}  // namespace

TEST_CASE_METHOD(Shelf, "each better source takes over from the one before") {
  CHECK(decode(paid) == "none ");
  catalog.add_signature({topic, "Paid(address,uint256)"});
  CHECK(decode(paid) == "inferred signature Paid(address indexed, uint256)");
  catalog.add_signature({topic, "Paid(address,uint256)", {"Paid(address indexed a, uint256 b)"}});
  CHECK(decode(paid) == "known import Paid(address indexed a, uint256 b)");
  catalog.add_library("shop", parse_declaration("Paid(address indexed c, uint256 d)"));
  CHECK(decode(paid) == "known library Paid(address indexed c, uint256 d)");
  catalog.set_abis({{"mine", {parse_declaration("Paid(address indexed e, uint256 f)")}}}, 1);
  CHECK(decode(paid) == "abi abi Paid(address indexed e, uint256 f)");
  decode(paid);
  CHECK(stored.size() == 4);
}

TEST_CASE_METHOD(Shelf, "an ABI says nothing of other contracts") {
  catalog.set_abis({{"mine", {parse_declaration("Paid(address indexed e, uint256 f)")}, {Address{2}}}}, 1);
  CHECK_FALSE(catalog.names(paid));
  CHECK(decode(paid) == "none ");
}

TEST_CASE_METHOD(Shelf, "a log that fits no layout keeps its name") {
  catalog.add_signature({topic, "Paid(address,uint256)"});
  paid.data.pop_back();
  CHECK(decode(paid) == "none Paid");
}

TEST_CASE_METHOD(Shelf, "a stored signature that does not hash to its topic is ignored") {
  catalog.add_signature({topic, "Stolen(address,uint256)"});
  CHECK(decode(paid) == "none ");
}

TEST_CASE_METHOD(Shelf, "anonymous events need an address, and two that fit are a guess") {
  const LogBody log{.address = {1}, .data = Bytes(32)};
  const Declaration first = parse_declaration("First(uint256 a) anonymous");
  catalog.set_abis({{"mine", {first}}}, 1);
  CHECK(decode(log) == "none ");
  catalog.set_abis({{"mine", {first}, {Address{1}}}}, 2);
  CHECK(decode(log) == "abi abi First(uint256 a) anonymous");
  catalog.set_abis({{"mine", {first, parse_declaration("Second(uint256 b) anonymous")}, {Address{1}}}}, 3);
  CHECK(decode(log) == "guessed abi First(uint256 a) anonymous");
}
