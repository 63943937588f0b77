#include "ethidx/abi/function.hpp"

#include <catch2/catch.hpp>

#include "ethidx/base/hex.hpp"

namespace ethidx::abi {
namespace {

std::optional<Bytes> encoded(std::string_view function, std::vector<std::string_view> arguments) {
  return encode_call(parse_declaration(function), arguments);
}

TEST_CASE("a call is encoded as in the examples of Solidity's specification") {
  CHECK(to_hex(encoded("baz(uint32,bool)", {"69", "true"}).value()) ==
        fmt::format("0xcdcd77c0{:064x}{:064x}", 69, 1));
  CHECK(to_hex(encoded("sam(bytes,bool,uint256[])", {"0x64617665", "true", R"([1,"2",3])"}).value()) ==
        fmt::format("0xa5643bf2{:064x}{:064x}{:064x}{:064x}{:0<64}{:064x}{:064x}{:064x}{:064x}", 0x60, 1,
                    0xa0, 4, "64617665", 3, 1, 2, 3));
}

TEST_CASE("decoding gives back what was encoded") {
  const std::vector<std::string_view> values{
      "-128",
      "115792089237316195423570985008687907853269984665640564039457584007913129639935",
      "-1.5",
      "",
      R"([["0x00000000000000000000000000000000000000aa",["é",""],false]])",
      R"(["0x0102","0x0304"])",
      "010"};
  const Declaration function =
      parse_declaration("f(int8,uint256,fixed128x18,string,(address,string[],bool)[],bytes2[2],uint8)");
  Bytes data = encode_call(function, values).value();
  data.push_back(0xff);
  Params params;
  REQUIRE(decode_results(function.parameters, ByteView(data).subspan(4), params));
  for (size_t i = 0; i + 1 < values.size(); ++i) CHECK(params[i] == values[i]);
  CHECK(params[values.size() - 1] == "10");
  CHECK_FALSE(decode_results(function.parameters, ByteView(data).subspan(4, 100), params));
}

TEST_CASE("a value that is not of its type is refused") {
  for (const auto& [type, value] :
       std::initializer_list<std::pair<std::string, std::string_view>>{{"uint8", "256"},
                                                                       {"uint8", "-1"},
                                                                       {"int8", "128"},
                                                                       {"int8", "-129"},
                                                                       {"uint8", "1.5"},
                                                                       {"uint8", ""},
                                                                       {"uint8", "0x1"},
                                                                       {"address", "0x01"},
                                                                       {"bytes1", "0x0102"},
                                                                       {"bool", "1"},
                                                                       {"uint8[2]", "[1]"},
                                                                       {"uint8[]", "{}"},
                                                                       {"(bool,bool)", "[true]"}}) {
    INFO(type << " " << value);
    CHECK_FALSE(encoded("f(" + type + ")", {value}));
  }
}

}  // namespace
}  // namespace ethidx::abi
