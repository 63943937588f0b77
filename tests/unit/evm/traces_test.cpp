#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "ethidx/base/hex.hpp"
#include "ethidx/evm/classify.hpp"
#include "proof/sender.hpp"
#include "traces/trace_checks.hpp"
#include "traces/trace_rows.hpp"

using namespace ethidx;
using namespace ethidx::evm;

namespace {

constexpr Address caller{1};
constexpr Address callee{2};

Frame frame_at(size_t depth, std::string type = "call", std::optional<std::string> error = std::nullopt) {
  return {.depth = depth,
          .type = std::move(type),
          .from = depth == 0 ? caller : callee,
          .to = callee,
          .error = std::move(error)};
}

Transaction called() {
  return {.from = caller, .to = callee, .outcome = {.succeeded = true, .gas_used = 21'000}};
}

}  // namespace

TEST_CASE("a failure undoes the calls under it, and no others") {
  const auto rows =
      rows_of({.frames = {frame_at(0), frame_at(1, "call", "Reverted"), frame_at(2), frame_at(1)}}, called());
  REQUIRE(rows.size() == 4);
  CHECK((rows[2].reverted && !rows[2].error && rows[2].path == std::vector{0, 0}));
  CHECK((!rows[0].reverted && !rows[3].reverted && rows[3].path == std::vector{1}));
}

TEST_CASE("a call to a precompile has a row only if it pays") {
  Frame idle = frame_at(1);
  idle.to = Address{};
  idle.to->back() = 4;
  Frame paying = idle;
  paying.value = Uint256{1};
  const auto rows = rows_of({.frames = {frame_at(0), idle, paying, idle, frame_at(1)}}, called());
  REQUIRE(rows.size() == 3);
  CHECK((rows[1].to == idle.to && rows[2].path == std::vector{1} && rows[2].index == 2));
}

TEST_CASE("a deposit that failed before it ran gets its transaction's call") {
  Transaction deposit = called();
  deposit.type = 0x7e;
  deposit.outcome.succeeded = false;
  const CallTree tree{.frames = {{.type = "stop", .from = Address{}}}};
  CHECK_FALSE(fault_in_trace(tree, {deposit}));
  CHECK(fault_in_trace(tree, {called()}));
  const Trace row = rows_of(tree, deposit).at(0);
  CHECK((row.from == caller && row.to == callee && row.reverted));
}

TEST_CASE("a call must be from the contract that its parent ran in") {
  Frame delegated = frame_at(1, "delegatecall");
  delegated.to = Address{3};
  CallTree tree{.frames = {frame_at(0), delegated, frame_at(2)}};
  CHECK_FALSE(fault_in_trace(tree, {called(), std::nullopt, true}));
  tree.frames.back().from = delegated.to;
  CHECK(fault_in_trace(tree, {called(), std::nullopt, true}));
}

TEST_CASE("a tracer's logs are the receipt's, less the undone and the protocol's") {
  const LogBody one{.address = callee, .data = {1}};
  const LogBody two{.address = callee, .data = {2}};
  const LogBody fee{.address = parse_hex_as<Address>("0x0000000000000000000000000000000000001010").value()};
  const std::vector<Log> receipt{{.body = one}, {.body = two}, {.body = fee}};
  const Transaction transaction = called();
  const TraceEvidence evidence{transaction, receipt, true};
  CallTree tree{.frames = {frame_at(0), frame_at(1, "call", "Reverted")},
                .logs = {{0, one}, {1, one}, {0, two}}};
  CHECK_FALSE(fault_in_trace(tree, evidence));
  std::ranges::reverse(tree.logs);
  CHECK(fault_in_trace(tree, evidence));
  tree.has_logs_in_order = false;
  CHECK_FALSE(fault_in_trace(tree, evidence));
  tree.logs.pop_back();
  CHECK(fault_in_trace(tree, evidence));
}

TEST_CASE("clients' words for one failure become the same") {
  CHECK(usual_error("Reverted") == "execution reverted");
  CHECK(usual_error("Out of gas") == "out of gas");
  CHECK(usual_error("Bad instruction") == usual_error("invalid opcode: INVALID"));
  CHECK(usual_error("Bad jump destination") == "invalid jump destination");
  CHECK(usual_error("CreateCollision") == "createcollision");
}

TEST_CASE("a tracer's lack of state is told from its other errors") {
  const auto kind_of = [](std::string text, int64_t code = -32000) {
    return classify({.code = code, .text = std::move(text)},
                    {.method = "debug_traceBlockByHash", .blocks = 1})
        .kind;
  };
  CHECK(kind_of("historical state is not available") == RefusalKind::pruned);
  CHECK(kind_of("required historical state unavailable (reexec=128)") == RefusalKind::pruned);
  CHECK(kind_of("no historical RPC is available for this historical (pre-bedrock) execution request",
                -32801) == RefusalKind::pruned);
  CHECK(kind_of("execution timeout") == RefusalKind::timeout);
  CHECK(kind_of("the method debug_traceBlockByHash does not exist/is not available", -32601) ==
        RefusalKind::method);
}

TEST_CASE("the sender of EIP-155's example is recovered, and depends on the chain") {
  const auto sender_with = [](std::string_view v) {
    simdjson::dom::parser parser;
    return recover_sender(
        parser.parse(fmt::format(
            R"({{"nonce":"0x9","gasPrice":"0x4a817c800","gas":"0x5208","to":"0x3535353535353535353535353535353535353535",
            "value":"0xde0b6b3a7640000","input":"0x","v":"{}",
            "r":"0x28ef61340bd939bc2195fe537567866003e1a15d3c71ff63e1590620aa636276",
            "s":"0x67cbe9d8997f761aecb703304b3800ccf555c9f3dc64214b297fb1966a3b6d83"}})",
            v)),
        0);
  };
  const auto signer = parse_hex_as<Address>("0x9d8a62f656a8d1615c1294fd71e9cfb3e4855a4f");
  CHECK(sender_with("0x25") == signer);
  CHECK(sender_with("0x27") != signer);
}
