// Clients use the same codes for a contract's failure and for their own, so only the words tell.
#include "state_errors.hpp"

#include <re2/re2.h>

#include "ethidx/model/chain_state.hpp"

namespace ethidx::evm {
namespace {

bool reads_state(std::string_view method) {
  return method == "eth_call" || method == "eth_getCode" || method == "eth_getStorageAt" ||
         method == "eth_getTransactionCount" || method == "eth_getBalance" ||
         method.starts_with("debug_trace") || method.starts_with("trace_");
}

/// The contract's reason follows these words and may say anything, such as "rate limit". So the start of the
/// text is all that counts.
bool starts_as_revert(const RpcError& error) {
  static const RE2 start(
      R"((?i)^\W*(execution reverted|revert|vm execution error\W*revert|(error: )?vm exception[^:]*: revert|)"
      R"(error: transaction reverted|evm ?(error:? )?revert))");
  return error.code == 3 || RE2::PartialMatch(error.text, start);
}

std::optional<RefusalKind> kind_of_halt(const RpcError& error) {
  static const RE2 lower_cap(R"((?i)(?:gas required exceeds|gas cap|allowance)\D{0,14}(\d{1,18}))");
  static const RE2 no_gas(R"((?i)out ?of ?gas|(memory|limit|operand|precompile)OOG)");
  static const RE2 halt(
      R"((?i)invalid ?(fe)? ?opcode|opcode ?not ?found|invalid ?jump|bad (instruction|jump)|)"
      R"(stack ?(underflow|overflow|limit)|return ?data out of bounds|out ?of ?offset|write protection)");
  if (RE2::PartialMatch(error.text, no_gas)) {
    int64_t cap = call_gas;
    RE2::PartialMatch(error.text, lower_cap, &cap);
    return cap < call_gas ? RefusalKind::passing : RefusalKind::out_of_gas;
  }
  return RE2::PartialMatch(error.text, halt) ? std::optional(RefusalKind::reverted) : std::nullopt;
}

/// Anvil uses the same words for a block that it has pruned.
bool is_past_head(const RpcError& error) {
  static const RE2 heights(R"(block height is (\d+) but requested was (\d+))");
  int64_t head = 0;
  int64_t requested = 0;
  return RE2::PartialMatch(error.text, heights, &head, &requested) && requested > head;
}

}  // namespace

std::optional<RefusalKind> kind_of_state_error(const RpcError& error, const Asked& asked) {
  static const RE2 no_state(
      R"((?i)missing trie node|state.{0,80}(not available|unavailable|pruned)|no state available|)"
      R"(due to pruning|BlockOutOfRange)");
  static const RE2 no_block(R"((?i)(header|block|resource)( for hash)? not found|not currently canonical)");
  static const RE2 no_object(
      R"((?i)cannot unmarshal|invalid type|invalid (argument|param|block)|hex string|deserializ)");
  if (!reads_state(asked.method) || !error.code) return std::nullopt;
  const bool is_call = asked.method == "eth_call";
  if (is_call && starts_as_revert(error)) return RefusalKind::reverted;
  // Providers number their refusals as they like, but none calls a refusal by the name of an opcode.
  if (const auto halt = is_call ? kind_of_halt(error) : std::nullopt) return halt;
  if (is_past_head(error)) return RefusalKind::not_yet_known;
  if (error.code == -32801 || RE2::PartialMatch(error.text, no_state)) return RefusalKind::pruned;
  if (RE2::PartialMatch(error.text, no_block)) return RefusalKind::not_yet_known;
  if (asked.names_block_by_hash && RE2::PartialMatch(error.text, no_object))
    return RefusalKind::block_by_hash;
  return std::nullopt;
}

}  // namespace ethidx::evm
