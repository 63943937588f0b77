#include "ethidx/abi/decode.hpp"

#include <catch2/catch.hpp>

#include "made_up_log.hpp"

namespace ethidx::abi {
namespace {

using namespace ethidx::test;
using Texts = std::vector<std::string>;

const Texts no_fit{"(does not fit)"};

Texts decoded(std::string_view declaration, const LogBody& log, Fit fit = Fit::canonical) {
  Params params;
  params.buffer() = "left from the last log";
  params.end_param();
  if (!decode(parse_declaration(declaration), log, fit, params)) {
    CHECK(params == Params{});
    return no_fit;
  }
  Texts texts;
  for (size_t i = 0; i < params.size(); ++i) texts.emplace_back(params[i]);
  return texts;
}

TEST_CASE("parameters come in declaration order, indexed or not") {
  const LogBody log = log_of({number(alice), some_hash}, {number("2a"), number("1")});
  CHECK(decoded("E(uint, address indexed, bool, string[] indexed)", log) ==
        Texts{"42", "0x" + alice, "true", "0x" + some_hash});
  CHECK(decoded("E(uint, address indexed, bool)", log) == no_fit);
  CHECK(decoded("E()", log_of({}, {})).empty());
}

TEST_CASE("an anonymous event has parameters in all four topics") {
  const LogBody log = log_of({number("1"), number("2"), number("3"), number("4")}, {}, true);
  CHECK(decoded("E(int indexed, int indexed, int indexed, int indexed) anonymous", log) ==
        Texts{"1", "2", "3", "4"});
  CHECK(decoded("E(int) anonymous", log_of({}, {number("5")}, true)) == Texts{"5"});
}

TEST_CASE("a word is spelled by its type") {
  const auto [type, word, text] = GENERATE(table<std::string, std::string, std::string>({
      {"uint8", number("0"), "0"},
      {"uint256", number("10000000000000000"), "18446744073709551616"},
      {"uint256", number("4b3b4ca85a86c47a098a224000000001"), "1" + repeated("0", 37) + "1"},
      {"uint256", number("", 'f'),
       "115792089237316195423570985008687907853269984665640564039457584007913129639935"},
      {"int256", padded("8"),
       "-57896044618658097711785492504343953926634992332820282019728792003956564819968"},
      {"int8", number("80", 'f'), "-128"},
      {"bytes2", padded("00ff"), "0x00ff"},
      {"function", padded(alice + "a9059cbb"), "0x" + alice + "a9059cbb"},
      {"ufixed16x2", number("96"), "1.5"},
      {"ufixed16x2", number("3e8"), "10"},
      {"ufixed16x2", number("0"), "0"},
      {"fixed16x3", number("", 'f'), "-0.001"},
  }));
  CHECK(decoded("E(" + type + ")", log_of({}, {word})) == Texts{text});
}

TEST_CASE("a word with bits that its type does not use never fits") {
  const auto [type, word] = GENERATE(table<std::string, std::string>({
      {"address", number("1" + alice)},
      {"bool", number("2")},
      {"uint8", number("100")},
      {"int8", number("80")},
      {"int8", number("7f", 'f')},
      {"bytes1", padded("0001")},
  }));
  for (const Fit fit : {Fit::canonical, Fit::tolerant}) {
    CHECK(decoded("E(" + type + ")", log_of({}, {word}), fit) == no_fit);
    CHECK(decoded("E(" + type + " indexed)", log_of({word}, {}), fit) == no_fit);
  }
}

TEST_CASE("a string is cleaned, and escaped only inside JSON") {
  const std::string text = number("5") + padded("22000aff61");
  CHECK(decoded("E(string)", log_of({}, {number("20"), text})) == Texts{"\"\uFFFD\n\uFFFDa"});
  CHECK(decoded("E(string[1])", log_of({}, {number("20"), number("20"), text})) ==
        Texts{"[\"\\\"\uFFFD\\n\uFFFDa\"]"});
}

TEST_CASE("arrays and tuples are compact JSON with integers as strings") {
  const LogBody log =
      log_of({}, {number("7"), number("0"), number("80"), number("140"), number("1"), number("20"),
                  number("1"), number("40"), number("1"), padded("ab"), number("0")});
  CHECK(decoded("E((int, bool)[1], (uint, bytes)[], uint[])", log) ==
        Texts{R"([["7",false]])", R"([["1","0xab"]])", "[]"});
}

TEST_CASE("only a tolerant fit takes harmless departures from the canonical encoding") {
  const std::string a = number("1") + padded("61");
  const std::string b = number("1") + padded("62");
  const std::vector<Texts> encodings{
      {number("40"), number("80"), a, number("1"), "62"},
      {number("40"), number("80"), a, b, number("0")},
      {number("60"), number("c0"), number("0"), a, number("0"), b},
      {number("80"), number("40"), b, a},
  };
  for (const Texts& data : encodings) {
    CHECK(decoded("E(string, string)", log_of({}, data)) == no_fit);
    CHECK(decoded("E(string, string)", log_of({}, data), Fit::tolerant) == Texts{"a", "b"});
  }
}

TEST_CASE("data that is short, shared, unexplained or of a huge length never fits") {
  const auto [declaration, data] = GENERATE(table<std::string, Texts>({
      {"E(uint, uint)", {number("1")}},
      {"E(uint)", {number("1"), number("1")}},
      {"E(bytes)", {number("0")}},
      {"E(bytes)", {number("20"), number("2"), "61"}},
      {"E(bytes)", {number("20"), number("1"), padded("6162")}},
      {"E(bytes)", {number("40"), number("1"), number("0")}},
      {"E(bytes)", {number("20"), number("", 'f')}},
      {"E(bytes)", {number("ffffffff"), number("0")}},
      {"E(bytes, bytes)", {number("40"), number("40"), number("0")}},
      {"E(uint[][])", {number("20"), number("2"), number("40"), number("40"), number("0")}},
      {"E(uint[1048576][])", {number("20"), number("ffffffff")}},
      {"E(()[])", {number("20"), number("ffffffff")}},
      {"E(uint[0][])", {number("20"), number("ffffffff")}},
      {"E(()[1048576][1048576][1048576])", {}},
      {"E(()[200], ()[200])", {}},
  }));
  CAPTURE(declaration, data);
  for (const Fit fit : {Fit::canonical, Fit::tolerant})
    CHECK(decoded(declaration, log_of({}, data), fit) == no_fit);
}

TEST_CASE("a few values of no size are decoded") {
  CHECK(decoded("E(uint[0], ()[])", log_of({}, {number("20"), number("2")})) == Texts{"[]", "[[],[]]"});
}

}  // namespace
}  // namespace ethidx::abi
