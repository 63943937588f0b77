#include "ethidx/abi/infer.hpp"

#include <catch2/catch.hpp>
#include <random>

#include "ethidx/abi/decode.hpp"
#include "ethidx/base/text.hpp"
#include "made_up_log.hpp"

namespace ethidx::abi {
namespace {

using namespace ethidx::test;
using Texts = std::vector<std::string>;

const std::string ether = number("de0b6b3a7640000");

Inference inferred(std::string_view signature, const Texts& topics, const Texts& data) {
  return infer_layout(parse_declaration(signature), log_of(topics, data)).value();
}

TEST_CASE("words go to the types that they look like") {
  CHECK(inferred("E(address,uint256,uint256,address)", {number(alice), number(bob)}, {ether, number("0")})
            .layout == Layout{0, 3});
  CHECK(inferred("E(address,uint256)", {number("7")}, {number(alice)}).layout == Layout{1});
  CHECK(inferred("E(uint256,bytes32)", {some_hash}, {ether}).layout == Layout{1});
  CHECK(inferred("E(address,uint160)", {number(alice)}, {number(repeated("f", 40))}).layout == Layout{0});
}

TEST_CASE("where values cannot tell, addresses and earlier parameters are the indexed ones") {
  CHECK(inferred("E(bool,address)", {number("0")}, {number("0")}).layout == Layout{1});
  const Inference guess = inferred("E(address,address)", {number(alice)}, {number(bob)});
  CHECK(guess.layout == Layout{0});
  CHECK_FALSE(guess.only_fit);
}

TEST_CASE("a layout is the only fit when no other encodes to the log") {
  const Inference inference = inferred("E(string,address)", {some_hash}, {number(alice)});
  CHECK(inference.layout == Layout{0});
  CHECK(inference.only_fit);
  CHECK(inferred("E(bool indexed named)", {}, {number("1")}).only_fit);
}

TEST_CASE("a log that no layout fits has no inference") {
  const Declaration signature = parse_declaration("E(bool)");
  CHECK_FALSE(infer_layout(signature, log_of({}, {number("2")})));
  CHECK_FALSE(infer_layout(signature, log_of({number("1"), number("1")}, {})));
  CHECK_FALSE(infer_layout(signature, log_of({}, {number("1")}, true)));
}

TEST_CASE("the best of 178 million layouts is found") {
  const std::string signature = "E(" + repeated("uint256,", max_parameters - 3) + "address,bytes32,address)";
  const Texts topics{number(alice), some_hash, number(bob)};
  CHECK(inferred(signature, topics, {repeated(ether, max_parameters - 3)}).layout ==
        Layout{max_parameters - 3, max_parameters - 2, max_parameters - 1});
}

TEST_CASE("a signature with too many ways to fit is given up") {
  Texts types;
  for (size_t length = 1; length <= 200; ++length) types.push_back(fmt::format("uint256[{}]", length));
  const LogBody log = log_of({some_hash, some_hash, some_hash}, {repeated(ether, 20'000)});
  CHECK_FALSE(infer_layout(parse_declaration("E(" + join(types, ",") + ")"), log));
}

std::vector<Layout> layouts_that_decode(const Declaration& signature, const LogBody& log) {
  std::vector<Layout> fits;
  for (unsigned chosen = 0; chosen < 1U << signature.parameters.size(); ++chosen) {
    Layout layout;
    for (size_t i = 0; i < signature.parameters.size(); ++i) {
      if ((chosen >> i & 1) != 0) layout.push_back(i);
    }
    Params params;
    if (decode(with_layout(signature, layout), log, Fit::canonical, params)) fits.push_back(layout);
  }
  return fits;
}

TEST_CASE("the search agrees with decoding under every layout") {
  std::mt19937 random(1);
  const auto some_of = [&](const Texts& choices, size_t most) {
    Texts picks(random() % (most + 1));
    for (std::string& pick : picks) pick = choices[random() % choices.size()];
    return picks;
  };
  const Texts types{"uint256", "address", "bool", "bytes", "uint8[]", "uint8[2]", "()", "(bytes)"};
  const Texts words{number("0"),  number("0"),  number("1"), number("20"),
                    number("40"), number("60"), some_hash};
  std::array<int, 3> by_fit_count{};
  for (int round = 0; round < 20'000; ++round) {
    const Declaration signature = parse_declaration("E(" + join(some_of(types, 5), ",") + ")");
    const Texts topics = some_of(words, 3);
    const LogBody log = log_of(topics, some_of(words, 4));
    const std::vector<Layout> fits = layouts_that_decode(signature, log);
    const auto inference = infer_layout(signature, log);
    const bool agrees = inference ? std::ranges::count(fits, inference->layout) == 1 &&
                                        inference->only_fit == (fits.size() == 1)
                                  : fits.empty();
    if (!agrees) FAIL(signature_of(signature) << " with data " << to_hex(log.data));
    ++by_fit_count[std::min<size_t>(fits.size(), 2)];
  }
  CHECK(std::ranges::min(by_fit_count) > 100);
}

TEST_CASE("applying a layout drops names and other indexed flags") {
  CHECK(to_string(with_layout(parse_declaration("E(bool indexed a, (bool b)[] c)"), {1})) ==
        "E(bool, (bool)[] indexed)");
}

}  // namespace
}  // namespace ethidx::abi
