#include "ethidx/aptos/names.hpp"

#include <catch2/catch.hpp>

using namespace ethidx::aptos;

namespace {

std::string padded(const std::string& digits) {
  return "0x" + std::string(64 - digits.size(), '0') + digits;
}

}  // namespace

TEST_CASE("An Aptos address takes 1 to 64 digits, with or without 0x") {
  CHECK(long_address("0XA") == padded("a"));
  CHECK(long_address(std::string(64, 'f')) == padded(std::string(64, 'f')));
  for (const std::string& text : std::vector<std::string>{"", "0x", "0xg", "0x1 ", std::string(65, '1')})
    CHECK_FALSE(long_address(text));
}

TEST_CASE("A node's type keeps all but the spelling of its addresses") {
  CHECK(long_type("0x1::a0x1::B<vector<u8>, |0x2::c::D|bool has copy>") ==
        padded("1") + "::a0x1::B<vector<u8>, |" + padded("2") + "::c::D|bool has copy>");
}

TEST_CASE("A struct tag is spelled as a node would print it") {
  CHECK(parse_struct_tag(" 1::a::B < vector< 0x0A::c::D >,u256 > ") ==
        padded("1") + "::a::B<vector<" + padded("a") + "::c::D>, u256>");
  for (const char* text : {"", "u8", "0x1::a", "0x1::a::B::C", "0x1::a::1B", "0x1::a::B<>", "0x1::a::B<u8,>",
                           "0x1::a::B<u7>", "0x1::a::B<vector>", "0x1::a::B/../c", "std::a::B"})
    CHECK_FALSE(parse_struct_tag(text));

  std::string deep = "0x1::a::B<";
  for (int level = 0; level < 100'000; ++level) deep += "vector<";
  CHECK_FALSE(parse_struct_tag(deep));
}
