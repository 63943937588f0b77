#include <catch2/catch.hpp>

#include "ethidx/evm/classify.hpp"

namespace ethidx::evm {
namespace {

RefusalKind kind_for_call(int64_t code, std::string text) {
  return classify({.code = code, .text = std::move(text)},
                  {.method = "eth_call", .names_block_by_hash = true})
      .kind;
}

void check_wordings(RefusalKind expected, std::initializer_list<std::pair<int64_t, std::string>> errors) {
  for (const auto& [code, text] : errors) {
    INFO(text);
    CHECK(to_string(kind_for_call(code, text)) == to_string(expected));
  }
}

TEST_CASE("each client's revert is the contract's answer, whatever its reason says") {
  check_wordings(
      RefusalKind::reverted,
      {{3, "execution reverted"},
       {-32000, "execution reverted"},
       {3, "execution reverted: missing trie node 0x08c379a0"},
       {-32000, "execution reverted: rate limit exceeded, retry in 60 seconds"},
       {-32000, "execution reverted: out of gas"},
       {3, "Execution reverted"},
       {-32000, "Execution reverted (Unauthorized)"},
       {-32015, "VM execution error Reverted 0x4e487b71"},
       {-32015, "VM execution error. revert"},
       {-32603, "Error: VM Exception while processing transaction: reverted with reason string 'x'"},
       {-32000, "invalid opcode: INVALID"},
       {-32000, "invalid jump destination"},
       {-32000, "stack underflow (0 <=> 1)"},
       {-32003, "EVM error: InvalidJump"},
       {-32003, "EVM error: InvalidFEOpcode"},
       {-32603, "EVM error StackUnderflow"},
       {-32015, "VM execution error Bad instruction fe"}});
}

TEST_CASE("running out of gas is an answer only at the gas that was asked for") {
  check_wordings(RefusalKind::out_of_gas,
                 {{-32000, "out of gas"},
                  {-32003, "out of gas: gas required exceeds: 50000000"},
                  {-32003, "out of gas: gas exhausted during memory expansion: 50000000"},
                  {-32603, "EVM error OutOfGas"},
                  {-32603, "EVM error MemoryLimitOOG"}});
  check_wordings(RefusalKind::passing, {{-32003, "out of gas: gas required exceeds: 600000"}});
}

TEST_CASE("each client's lack of state or of a block is the endpoint's") {
  check_wordings(
      RefusalKind::pruned,
      {{-32000, "missing trie node 5e1c (path )"},
       {-32000, "historical state 5e1c is not available"},
       {-32000, "state 0x5e1c is not available"},
       {-32000, "required historical state unavailable (reexec=128)"},
       {-32000, "old data not available due to pruning"},
       {-32603, "state at block #17 is pruned"},
       {-32002, "No state available for block 0x5e1c"},
       {-32603, "No state available"},
       {-32000, "World state unavailable"},
       {-32602, "BlockOutOfRangeError: block height is 90 but requested was 9"},
       {-32801, "no historical RPC is available for this historical (pre-bedrock) execution request"}});
  check_wordings(RefusalKind::not_yet_known,
                 {{-32000, "header not found"},
                  {-32000, "header for hash not found"},
                  {-32000, "hash is not currently canonical"},
                  {-32001, "block not found: hash 0x5e1c"},
                  {-32000, "Block not found"},
                  {-32602, "BlockOutOfRangeError: block height is 5 but requested was 9"},
                  {-32001, "Resource not found"}});
}

TEST_CASE("an endpoint's own trouble with a call is no answer") {
  check_wordings(RefusalKind::timeout, {{-32000, "execution aborted (timeout = 5s)"}});
  check_wordings(RefusalKind::rate, {{-32005, "rate limit exceeded"}});
  check_wordings(RefusalKind::method, {{-32601, "the method eth_call does not exist/is not available"}});
  check_wordings(RefusalKind::block_by_hash,
                 {{-32602, "invalid argument 1: json: cannot unmarshal object into Go value of type string"},
                  {-32602, "invalid type: map, expected a string"}});
  CHECK_FALSE(
      is_halt(classify({.http_status = 502, .text = "reverted to the fallback page"}, {"eth_call"}).kind));
  CHECK_FALSE(is_halt(classify({.code = 3, .text = "execution reverted"}, {"eth_getCode"}).kind));
}

}  // namespace
}  // namespace ethidx::evm
