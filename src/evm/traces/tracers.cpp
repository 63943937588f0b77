#include "tracers.hpp"

#include <fmt/core.h>

#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"
#include "fetch/headers.hpp"
#include "proof/quirks.hpp"

namespace ethidx::evm {
namespace {

// geth allows a transaction 5 seconds unless it is told otherwise.
constexpr std::string_view tracer_options =
    R"({"tracer":"callTracer","tracerConfig":{"withLog":true},"timeout":"25s"})";

Call call_tracer_call(std::string_view method, const std::string& subject) {
  return {{.method = method, .blocks = 1}, fmt::format(R"(["{}",{}])", subject, tracer_options)};
}

std::optional<Refusal> refusal_to_trace(const Node& node, Tracer tracer, const BlockRef& block) {
  std::optional<Refusal> given;
  const auto on_refusal = [&](size_t /*index*/, const Refusal& refusal) {
    given = refusal;
    return OnRefusal::go_on;
  };
  node.send({trace_call(tracer, node.chain, block)}, 1,
            {[](size_t /*index*/, Json /*reply*/) {}, on_refusal});
  return given;
}

}  // namespace

Call trace_call(Tracer tracer, const Chain& chain, const BlockRef& block) {
  if (tracer == Tracer::by_hash) return call_tracer_call("debug_traceBlockByHash", to_hex(block.hash));
  if (tracer == Tracer::by_number)
    return call_tracer_call("debug_traceBlockByNumber", to_quantity(block.number));
  // Given a hash, a provider has returned the block's reward alone.
  return {{.method = flat_trace_method(chain, block.number), .blocks = 1},
          fmt::format(R"(["{}"])", to_quantity(block.number))};
}

Call trace_call(const Hash32& transaction) {
  return call_tracer_call("debug_traceTransaction", to_hex(transaction));
}

std::vector<CallTree> parse_block_traces(const Node& node, Tracer tracer, const BlockRef& block, Json reply) {
  if (reply.is_null()) {
    throw Refused(block.number > node.finalized ? RefusalKind::not_yet_known : RefusalKind::passing,
                  fmt::format("it has no traces of block {}", block.number), block.number);
  }
  if (tracer != Tracer::flat) return parse_call_trees(reply);
  FlatTraces flat = parse_flat_traces(reply);
  flat.block_hashes.erase(block.hash);
  if (flat.block_hashes.empty()) return std::move(flat.trees);
  throw node.contradiction(block.number,
                           fmt::format("it gave traces of another block for block {}", block.number));
}

Refusal lack_of_tracers() {
  return {.kind = RefusalKind::method,
          .message = "it serves neither debug_traceBlockByHash nor trace_block",
          .lacked = Service::traces};
}

void require_tracer(const Node& node, BlockNumber block) {
  // Behind a load balancer, one node's refusal need not be that of all.
  constexpr int rounds = 2;
  const Headers found = find_headers(node, {{block, block}});
  if (found.empty()) return;
  for (int round = 0; round < rounds; ++round) {
    for (const Tracer tracer : block_tracers) {
      const auto refusal = refusal_to_trace(node, tracer, found.begin()->second.ref);
      if (!refusal || !lacks_method(*refusal)) return;
    }
  }
  throw Refused(lack_of_tracers());
}

Refusal lack_of_state(const Node& node, Tracer tracer, BlockNumber lacked, BlockNumber head) {
  const auto lacks = [&](BlockNumber height) {
    const Headers found = find_headers(node, {{height, height}});
    const auto refusal =
        found.empty() ? std::nullopt : refusal_to_trace(node, tracer, found.begin()->second.ref);
    return refusal && refusal->kind == RefusalKind::pruned;
  };
  for (BlockNumber held = head + 1; held - lacked > 1;) {
    const BlockNumber middle = lacked + (held - lacked) / 2;
    (lacks(middle) ? lacked : held) = middle;
  }
  return {.kind = RefusalKind::pruned,
          .message = fmt::format("it lacks the state to trace blocks up to {}; add an archive node", lacked),
          .block = lacked,
          .lacked = Service::traces};
}

bool is_known_to_misplace_logs(const Node& node) {
  bool is_nethermind = false;
  const auto on_result = [&](size_t /*index*/, Json result) {
    std::string_view version;
    is_nethermind = result.get(version) == simdjson::SUCCESS && to_lower(version).starts_with("nethermind");
  };
  node.send({{{"web3_clientVersion"}, "[]"}}, 1,
            {on_result, [](size_t, const Refusal&) { return OnRefusal::go_on; }});
  return is_nethermind;
}

}  // namespace ethidx::evm
