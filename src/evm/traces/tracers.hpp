#pragma once

#include "frames.hpp"
#include "rpc/node.hpp"

namespace ethidx::evm {

/// The ways to ask for a block's traces, in the order in which they are tried. callTracer comes first, since
/// only it gives logs to check.
enum class Tracer { by_hash, flat, by_number };

inline constexpr std::array block_tracers{Tracer::by_hash, Tracer::flat, Tracer::by_number};

Call trace_call(Tracer tracer, const Chain& chain, const BlockRef& block);
/// callTracer for one transaction.
Call trace_call(const Hash32& transaction);

/// Throws Refused if the reply is malformed, or of another block.
std::vector<CallTree> parse_block_traces(const Node& node, Tracer tracer, const BlockRef& block, Json reply);

/// The refusal for an endpoint that serves none of them.
Refusal lack_of_tracers();
/// Throws that, unless the endpoint takes a call for the block's traces, whatever it answers.
void require_tracer(const Node& node, BlockNumber block);

/// The refusal for an endpoint that has no state to trace `lacked` with. It names the last such block up to
/// `head`, so that the endpoint is not asked for each in turn.
Refusal lack_of_state(const Node& node, Tracer tracer, BlockNumber lacked, BlockNumber head);

/// Nethermind has reported the logs of reverted calls, under other calls than their own.
bool is_known_to_misplace_logs(const Node& node);

}  // namespace ethidx::evm
