#include "ethidx/abi/declaration.hpp"

#include <catch2/catch.hpp>

#include "ethidx/base/files.hpp"
#include "ethidx/base/text.hpp"
#include "made_up_log.hpp"
#include "support/shared_data.hpp"

namespace ethidx::abi {
namespace {

using Catch::Contains;
using test::repeated;

std::string respelled(std::string_view text) {
  return to_string(parse_declaration(text));
}

TEST_CASE("a declaration is read as people write it") {
  CHECK(respelled(" event\tPaid (\r\n address payable indexed $to,\n uint amount_\n) ; ") ==
        "Paid(address indexed $to, uint256 amount_)");
  CHECK(respelled("E(int,byte,fixed,ufixed8x1,function f) anonymous;") ==
        "E(int256, bytes1, fixed128x18, ufixed8x1, function f) anonymous");
  CHECK(respelled("E(tuple(uint a, (bool b)[2] c) [ ] [3] indexed d)") ==
        "E((uint256 a, (bool b)[2] c)[][3] indexed d)");
  CHECK(respelled("event\u00a0E(uint\u00a0indexed\u00a0a,\u00a0 bool b)") == "E(uint256 indexed a, bool b)");
  CHECK(respelled("event(bytes calldata, uint error)") == "event(bytes calldata, uint256 error)");
}

TEST_CASE("the topic is the hash of the signature, which has no names") {
  const Declaration transfer =
      parse_declaration("Transfer(address indexed from, address indexed to, uint value)");
  CHECK(to_hex(topic_of(transfer)) == "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef");
  CHECK(signature_of(parse_declaration("E(tuple(uint a, bool b)[] c)")) == "E((uint256,bool)[])");
}

TEST_CASE("a declaration is bare only if it tells no more than its signature") {
  CHECK(is_bare(parse_declaration("E(uint256,(bool,bytes)[])")));
  for (const char* text : {"E(bool a)", "E(bool indexed)", "E((bool a)[])", "E(bool) anonymous"}) {
    CHECK_FALSE(is_bare(parse_declaration(text)));
  }
}

TEST_CASE("parameters are written as the inputs of an ABI") {
  CHECK(parameters_json(parse_declaration("E(uint indexed a, (bool b)[2][])")) ==
        R"([{"name":"a","type":"uint256","indexed":true},)"
        R"({"name":"","type":"tuple[2][]","indexed":false,"components":[{"name":"b","type":"bool"}]}])");
}

TEST_CASE("a wrong declaration is refused with its cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"", "expected an event's name"},
      {"Transfer", "expected `(`"},
      {"E(uint a", "expected `,` or `)`, but the text ends"},
      {"E(uint a,)", "expected a type"},
      {"E() F()", "expected nothing more at `F()`"},
      {"E(IERC20 token)", "`address` for a contract"},
      {"E(Orders.Order order)", "unknown type `Orders.Order`"},
      {"E(adress a)", "did you mean `address`"},
      {"E(uint7)", "multiple of 8"},
      {"E(uint264)", "multiple of 8"},
      {"E(uint08)", "multiple of 8"},
      {"E(bytes33)", "bytes1 to bytes32"},
      {"E(fixed128x81)", "at most 80 decimals"},
      {"E(uint[N])", "length in digits"},
      {"E(uint a indexed)", "before the name"},
      {"E((uint indexed a))", "component cannot be indexed"},
      {"E(bool indexed, bool indexed, bool indexed, bool indexed)", "topics for only 3"},
      {"E(bool indexed, bool indexed, bool indexed, bool indexed, bool indexed) anonymous",
       "topics for only 4"},
      {"E(uint[99999999999999999999999])", "more than 1,048,576 elements"},
      {"E(uint[1048576][1048576][1048576][16])", "takes more than"},
  }));
  CHECK_THROWS_WITH(parse_declaration(text), Contains(cause));
}

TEST_CASE("each limit is reached but not passed") {
  const auto tuples = [](size_t depth) {
    return "E(" + repeated("(", depth) + "bool" + repeated(")", depth + 1);
  };
  const auto arrays = [](size_t depth) { return "E(bool" + repeated("[]", depth) + ")"; };
  const auto flags = [](size_t count) { return "E(bool" + repeated(",bool", count - 1) + ")"; };
  CHECK_NOTHROW(parse_declaration(tuples(max_nesting)));
  CHECK_NOTHROW(parse_declaration(arrays(max_nesting)));
  CHECK_NOTHROW(parse_declaration(flags(max_parameters)));
  CHECK_THROWS_WITH(parse_declaration(tuples(max_nesting + 1)), Contains("nested"));
  CHECK_THROWS_WITH(parse_declaration(tuples(400'000)), Contains("nested"));
  CHECK_THROWS_WITH(parse_declaration(arrays(max_nesting + 1)), Contains("nested"));
  CHECK_THROWS_WITH(parse_declaration(flags(max_parameters + 1)), Contains("parameters"));
  CHECK_THROWS_WITH(parse_declaration(repeated("E", max_name_bytes + 1) + "()"), Contains("name is longer"));
  CHECK_THROWS_WITH(parse_declaration("E()" + repeated(" ", max_declaration_bytes)), Contains("longer than"));
}

TEST_CASE("the longest declaration that the limits allow can be written and read again") {
  const std::string parameter =
      "ufixed[0]" + repeated("[1048576]", max_nesting - 1) + repeated("n", max_name_bytes);
  const std::string written =
      respelled("E(" + repeated(parameter + ",", max_parameters - 1) + parameter + ")");
  CHECK(respelled(written).size() == written.size());
}

TEST_CASE("public signatures and declarations are read and written back unchanged") {
  const auto [file, write] = GENERATE(table<std::string, std::string (*)(const Declaration&)>(
      {{"event-signatures.txt.gz", signature_of}, {"event-declarations.txt.gz", to_string}}));
  const auto path = test::shared_data(file);
  if (!path) return;
  const std::string content = read_text_file(*path, size_t{1} << 26);
  const auto lines = lines_of(content);
  REQUIRE(lines.size() > 30'000);
  std::vector<std::string_view> changed;
  for (const std::string_view line : lines) {
    if (write(parse_declaration(line)) != line) changed.push_back(line);
  }
  CAPTURE(changed);
  CHECK(changed.empty());
}

}  // namespace
}  // namespace ethidx::abi
