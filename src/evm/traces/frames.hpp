#pragma once

#include <simdjson.h>

#include "ethidx/model/log.hpp"
#include "ethidx/model/trace.hpp"

namespace ethidx::evm {

/// A call as a tracer gives it. What the tracer left out is empty.
struct Frame {
  size_t depth = 0;  ///< 0 at the root.
  std::string type;  ///< As in Trace.
  std::optional<Address> from;
  std::optional<Address> to;
  std::optional<Uint256> value;
  Bytes input;
  Bytes output;
  std::optional<int64_t> gas;
  std::optional<int64_t> gas_used;
  std::optional<std::string> error;
};

struct FrameLog {
  size_t frame = 0;
  LogBody body;
};

/// What a tracer gives for one transaction.
struct CallTree {
  std::optional<Hash32> transaction;   ///< Old tracers do not name it.
  std::optional<std::string> failure;  ///< The tracer's own, in place of the frames.
  std::vector<Frame> frames;           ///< Each before its children.
  std::vector<FrameLog> logs;
  bool has_logs_in_order = true;      ///< Old tracers do not say where among the children a log came.
  bool counts_intrinsic_gas = false;  ///< Its root may have the gas of the whole transaction.
};

// Each throws Refused if the reply is malformed.

/// callTracer's reply for one transaction.
CallTree parse_call_tree(simdjson::dom::element json);
/// Its reply for a block.
std::vector<CallTree> parse_call_trees(simdjson::dom::element json);

struct FlatTraces {
  std::vector<CallTree> trees;
  std::set<Hash32> block_hashes;  ///< That its entries name.
};

/// The reply to trace_block. Rewards are left out.
FlatTraces parse_flat_traces(simdjson::dom::element json);

}  // namespace ethidx::evm
