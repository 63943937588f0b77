#include "ethidx/abi/catalog.hpp"

#include <catch2/catch.hpp>

#include "made_up_log.hpp"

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
  std::string decode(const LogBody& log, BlockNumber block = 1) {
    DecodedLog out;
    catalog.decode(log, {block}, out);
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

/// A log of the contract `Address{1}`, from the digits of its words.
LogBody log_with(std::string_view signature, std::vector<std::string> topics, std::vector<std::string> data) {
  for (std::string& word : topics) word = test::number(word);
  for (std::string& word : data) word = test::number(word);
  LogBody log = test::log_of(topics, data);
  log.address = Address{1};
  log.topic_slots[0] = topic_of(parse_declaration(signature));
  return log;
}

const std::string one_ether = "de0b6b3a7640000";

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

TEST_CASE_METHOD(Shelf, "an anonymous event may lack its last padding") {
  const std::string note = "Note(bytes text) anonymous";
  catalog.set_abis({{"mine", {parse_declaration(note)}, {Address{1}}}}, 1);
  LogBody log = test::log_of({}, {test::number("20"), test::number("2"), "abcd"}, true);
  log.address = Address{1};
  CHECK(decode(log) == "abi abi " + note);
  log.data.push_back(1);
  CHECK(decode(log) == "none ");
}

TEST_CASE_METHOD(Shelf, "of two layouts that fit, the contract, the newest file and then the blocks choose") {
  const std::string first = "Linked(address indexed a, address b)";
  const std::string second = "Linked(address a, address indexed b)";
  const LogBody log = log_with(first, {test::alice}, {test::bob});
  Abi before{"before", {parse_declaration(first)}, {Address{1}}, {{1, 10}}};
  const Abi after{"after", {parse_declaration(second)}, {Address{1}}, {{10, 20}}};
  catalog.set_abis({after, before}, 1);
  CHECK(decode(log, 9) == "abi abi " + first);
  CHECK(decode(log, 10) == "guessed abi " + second);
  CHECK(decode(log, 11) == "abi abi " + second);
  CHECK(decode(log, 21) == "guessed abi " + second);
  CHECK(decode(log_with(first, {test::bob}, {test::bob}), 10) == "abi abi " + second);

  catalog.set_abis({{"any", after.events, {}, {all_blocks}}, before}, 2);
  CHECK(decode(log, 21) == "abi abi " + first);

  std::swap(before.events, before.former_events);
  catalog.set_abis({before, after}, 3);
  CHECK(decode(log, 9) == "abi abi " + second);
}

TEST_CASE_METHOD(Shelf, "the values choose the guess between two layouts of one file") {
  const std::string first = "Paid(address indexed a, uint256 b)";
  const std::string second = "Paid(address a, uint256 indexed b)";
  catalog.set_abis({{"mine", {parse_declaration(first), parse_declaration(second)}}}, 1);
  CHECK(decode(log_with(first, {test::alice}, {"7"})) == "guessed abi " + first);
  CHECK(decode(log_with(first, {"7"}, {test::alice})) == "guessed abi " + second);
}

TEST_CASE_METHOD(Shelf, "a library declaration is known only while the values suit it") {
  const std::string transfer = "Transfer(address indexed from, address indexed to, uint256 value)";
  catalog.add_library("erc20", parse_declaration(transfer));
  for (const std::string& to : {test::bob, std::string("0"), std::string("dead")}) {
    for (const std::string& value : {std::string("1"), one_ether, std::string(64, 'f')})
      CHECK(decode(log_with(transfer, {test::alice, to}, {value})) == "known library " + transfer);
  }
  CHECK(decode(log_with(transfer, {test::alice, test::bob}, {"0"})) == "known library " + transfer);
  CHECK(decode(log_with(transfer, {test::alice, "3e8"}, {"0"})) == "guessed library " + transfer);
  const LogBody odd = log_with(transfer, {test::alice, one_ether}, {test::bob});
  CHECK(decode(odd) == "guessed signature Transfer(address indexed, address, uint256 indexed)");
  CHECK(catalog.declares(odd));

  const std::string imported = "Transfer(address indexed a, address b, uint256 indexed c)";
  catalog.add_signature({odd.topic_slots[0], "Transfer(address,address,uint256)", {imported}});
  CHECK(decode(odd) == "known import " + imported);
}

TEST_CASE_METHOD(Shelf, "a log with the values of a lookalike is a guess of that layout") {
  const std::string staked = "Staked(uint256 indexed pool, uint256 amount)";
  const std::array lookalikes{Lookalike("Staked(uint256 amount, uint256 indexed time) where time=16..32")};
  catalog.add_library("farm", parse_declaration(staked), lookalikes);
  CHECK(decode(log_with(staked, {"f"}, {one_ether})) == "known library " + staked);
  CHECK(decode(log_with(staked, {"10"}, {one_ether})) ==
        "guessed signature Staked(uint256, uint256 indexed)");
  CHECK(decode(log_with(staked, {"21"}, {one_ether})) == "known library " + staked);
  CHECK_THROWS_AS(Lookalike("Staked(uint256 amount) where time=1..2"), SyntaxError);
}
