#include "ethidx/abi/abi_file.hpp"

#include <catch2/catch.hpp>

#include "ethidx/base/text.hpp"

namespace ethidx::abi {
namespace {

using Texts = std::vector<std::string>;

const std::string paid = "Paid(address indexed to, (uint256 id, bytes memo)[] items)";
const std::string paid_entry =
    R"({"type":"event","name":"Paid","anonymous":false,"inputs":[{"name":"to","type":"address","indexed":true},)"
    R"({"name":"items","type":"tuple[]","components":[{"name":"id","type":"uint256"},{"name":"memo","type":"bytes"}]}]})";
// A library's function takes types that no event can.
const std::string abi =
    R"([{"type":"function","name":"f","inputs":[{"name":"s","type":"Set.Data storage"}]},)" + paid_entry +
    "]";

std::string as_json_string(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

Texts events_in(std::string_view content) {
  Texts texts;
  for (const Declaration& event : parse_abi_file(content)) texts.push_back(to_string(event));
  return texts;
}

TEST_CASE("an ABI is found in what each tool writes") {
  const std::string deep_tree = std::string(500, '[') + std::string(500, ']');
  const Texts contents{
      "\r\n" + abi + "\r\n",
      paid_entry,
      as_json_string(abi),
      "\r\n======= a.sol:A =======\r\nBinary:\r\n6080\r\nContract JSON ABI\r\n[]\r\n\r\n"
      "======= a.sol:B =======\r\nContract JSON ABI \r\n" +
          abi + "\r\n",
      R"({"contracts":{"a.sol:A":{"abi":[]},"a.sol:B":{"abi":)" + abi + R"(,"bin":""}},"version":"0.8"})",
      R"({"contracts":{"a.sol:A":{"abi":)" + as_json_string(abi) + "}}}",
      R"({"contracts":{"a.sol":{"A":{"abi":)" + abi + R"(},"abi":{"abi":)" + abi + R"(}}},"sources":{}})",
      R"({"compiler":{"version":"0.8"},"output":{"abi":)" + abi + "}}",
      R"({"contractName":"A","abi":)" + abi + R"(,"bytecode":{"object":"0x"},"ast":)" + deep_tree + "}",
      R"({"status":"1","message":"OK","result":)" + as_json_string(abi) + "}",
      R"({"status":"1","message":"OK","result":[{"SourceCode":"","ABI":)" + as_json_string(abi) + "}]}",
      R"json(["constructor(uint a)","function f(S s) view returns (uint)","error Late()","receive() external payable",)json" +
          as_json_string("event " + paid) + "]",
  };
  for (const std::string& content : contents) {
    CAPTURE(content);
    CHECK(events_in(content) == Texts{paid});
  }
}

TEST_CASE("declarations as text may span lines, among comments and functions") {
  CHECK(events_in("# one (\r\n"
                  "A(uint256)\r\n"
                  "\r\n"
                  "/* event Old();\r\n"
                  " */ event B(\r\n"
                  "  address indexed a, // who; or (what\r\n"
                  "  bool b\r\n"
                  ")\r\n"
                  "  anonymous; event C();\r\n"
                  "function f(Order memory order)\r\n"
                  "  external\r\n"
                  "  returns (uint256);\r\n"
                  "error Late(Order order)\r\n"
                  "error(string)\r\n"
                  "view(bool)") ==
        Texts{"A(uint256)", "B(address indexed a, bool b) anonymous", "C()", "error(string)", "view(bool)"});
}

TEST_CASE("an ABI is found in TypeScript and JavaScript, however it is wrapped") {
  const std::string literal = R"({
    anonymous: false, // it's [not
    inputs: [
      { indexed: !0, name: 'to', type: `address` },
      { name: "items", type: 'tuple[]', components: [{ name: 'id', type: 'uint256' }, { name: 'memo', type: 'bytes' },] as const },
    ],
    name: 'Paid', /* } */
    type: 'event',
  })";
  const std::string item_struct = "'struct Item { uint id; bytes memo;\u00a0}'";
  const Texts contents{
      "export const ShopAbi = [{ type: 'function', name: 'event', inputs: [] }, " + literal +
          "] as const;\r\n",
      "// Generated\nimport type { Abi } from 'viem'\nexport const abi: Abi = [" + literal +
          "] satisfies Abi",
      "const own = [" + literal + "]\nexport default { address: { 1: '0x12' }, abi: [...own] }",
      "'use strict';\nmodule.exports = " + abi,
      "const _abi = " + abi + ";\nexport class Factory { constructor(...args: Params) { super(...args); } }",
      "export const abi = JSON.parse(" + as_json_string(abi) + ")",
      "[" + literal + "]",
      abi + " as const",
      "// From the explorer\n" + abi,
      R"(const quotes = /['"/]\/[(]/g, half = 4 / 2; export default )" + abi,
      "export const abi = " + abi + "; console.log('event received (ok)')",
      "module.exports = ['event Paid(address indexed to, ' +\n 'Item[] items)', " + item_struct + "]",
      "export const abi = parseAbi(['function f()', 'event " + paid + "'])",
      "const abi = parseAbi([`event Paid(address indexed to,\n Item[] items)`, " + item_struct + "])",
      R"json(["struct Item { uint id; bytes memo; }", "event Paid(address indexed to, Item[] items)"])json",
  };
  for (const std::string& content : contents) {
    CAPTURE(content);
    CHECK(events_in(content) == Texts{paid});
  }
  CHECK(events_in("export(bool)\nconst(uint8)") == Texts{"export(bool)", "const(uint8)"});
}

TEST_CASE("an enum that the file defines is a uint8") {
  CHECK(events_in("enum Side { Buy, Sell }\nevent Placed(Side[] sides);") == Texts{"Placed(uint8[] sides)"});
}

TEST_CASE("a subgraph puts indexed before the type") {
  CHECK(events_in("Paid(indexed address,indexed (uint256,bool),uint8)") ==
        Texts{"Paid(address indexed, (uint256, bool) indexed, uint8)"});
}

TEST_CASE("an enum or a contract of a library is hashed by its name") {
  const std::vector<Declaration> events =
      parse_abi_file("event Placed(IERC20 indexed token, Book.Side[] sides)");
  REQUIRE(events.size() == 2);
  CHECK(signature_of(events[0]) == "Placed(IERC20,Book.Side[])");
  CHECK(signature_of(events[1]) == "Placed(address,uint8[])");
  CHECK(topic_of(parse_declaration(to_string(events[0]))) == topic_of(events[0]));
  CHECK(topic_of(parse_signature(signature_of(events[0]))) == topic_of(events[0]));
  CHECK(events_in("E(contract Token t)") == Texts{"E(contract Token t)", "E(address t)"});
  CHECK(events_in(R"({"type":"event","name":"E","inputs":[{"type":"Token"},{"type":"Book.Side[2]"}]})") ==
        Texts{"E(contract Token, enum Book.Side[2])"});
}

TEST_CASE("an event is listed once, unless its indexed flags differ") {
  CHECK(events_in("A(bool a)\nA(bool b)\nA(bool indexed c)") == Texts{"A(bool a)", "A(bool indexed c)"});
}

TEST_CASE("a broken ABI file is refused with the place and the cause") {
  const std::string event = R"({"type":"event","name":"E","inputs":)";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "no event"},
      {R"([{"type":"function","name":"f","inputs":[]}])", "no event"},
      {"[\n  {\"type\": oops}\n]", "line 2, column 12: broken JSON"},
      {"[{", "line 1, column 3: broken JSON"},
      {"[] []", "line 1, column 4: broken JSON"},
      {std::string(100'000, '['), "too deep"},
      {R"({"name":"a package"})", "has no `abi`"},
      {R"({"status":"0","message":"NOTOK","result":"Contract source code not verified"})", "not verified"},
      {R"({"status":"1","result":[{"ABI":"Contract source code not verified"}]})", "not verified"},
      {"[" + paid_entry + "," + event + R"([{"type":"side"}]}])", "entry 2: event E: unknown type `side`"},
      {event + R"([{"type":"tuple"}]})", "no `components`"},
      {event + R"([{"type":"bool,bool"}]})", "expected nothing more"},
      {event + R"([{"type":"bool","name":"a,bool b"}]})", "not a valid name"},
      {event + R"([{"type":"bool","indexed":"yes"}]})", "`indexed` must be true or false"},
      {"A()\r\n/*\r\n*/\r\nB(\r\nOrder o)", "line 4: unknown type `Order`"},
      {"A()\nB(uint\nC()", "line 2: expected `,` or `)`"},
      {"A()\n/* B()", "line 2: this comment is never closed"},
      {"struct S { S inner; }\nE(S s)", "line 2: types are nested more than 32 deep"},
      {"A()\nstruct S { bool b;", "line 2: this struct is never closed"},
      {"struct S { bool b; }\nstruct S { uint8 b; }", "line 2: two different structs are named S"},
      {"export const address = '0x12'", "no event"},
      {"export const abi = [\n  { type: 'event', name: 'E' },", "line 1: this bracket is never closed"},
      {"export const abi = [\n  { type: 'event', name: 'E }]", "line 2: this string is never closed"},
      {"export const abi = [\n  { type: 'event', name: 'E' }}", "line 2: this `}` closes nothing"},
      {"export const abi = [\n  { type: 'event', name: 'E', inputs: shared }]",
       "line 2: an event must be written out"},
      {"import { other } from './other'\nexport default [...other, 'event E()']",
       "line 2: `...other` takes entries"},
      {"import { born } from './born'\nexport default [born, 'event E()']",
       "line 2: `born` is an entry from another file"},
      {"export default [\n  'event E(uint7 a)']", "line 2: `uint7` is not a type"},
  };
  for (const auto& [content, cause] : cases)
    CHECK_THROWS_WITH(parse_abi_file(content), Catch::Contains(cause));
}

}  // namespace
}  // namespace ethidx::abi
