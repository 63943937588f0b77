#include "parse/spelling.hpp"

#include <catch2/catch.hpp>

#include "ethidx/base/hex.hpp"

namespace ethidx::evm {
namespace {

template <class Reader>
auto read_text(Reader reader, const std::string& text) {
  simdjson::dom::parser parser;
  return reader(parser.parse('"' + text + '"').value());
}

TEST_CASE("an address is read after any chain's prefix, but never cut out of a longer value") {
  const std::string digits = "00" + std::string(38, 'a');
  const auto address = parse_hex_as<Address>("0x" + digits);
  for (const char* prefix : {"0x", "0X", "xdc", "XDC", "txdc", "ronin:", "0x000000000000000000000000"})
    CHECK(read_text(address_in, prefix + digits) == address);
  CHECK(read_text(address_in, "0x" + digits.substr(2)) == address);
  for (const char* prefix : {"", "ab", "0xab", "12", "x-"})
    CHECK_FALSE(read_text(address_in, prefix + digits));
  CHECK_FALSE(read_text(address_in, "xdc" + std::string(40, 'z')));
}

TEST_CASE("a short word has lost its leading zeros") {
  Hash32 word{};
  CHECK(read_text(word_in, "0x") == word);
  word.back() = 1;
  CHECK(read_text(word_in, "0x1") == word);
  CHECK_FALSE(read_text(word_in, "0x" + std::string(65, '0')));
  CHECK_FALSE(read_text(word_in, "1"));
}

TEST_CASE("a time in any unit gives its second") {
  constexpr int64_t second = 1'700'000'000;
  for (const int64_t per_second : {1, 1'000, 1'000'000, 1'000'000'000})
    CHECK(read_text(seconds_in, to_quantity((second + 1) * per_second - 1)) == second);
  CHECK(read_text(seconds_in, "0x5") == 5);
}

}  // namespace
}  // namespace ethidx::evm
