#pragma once

#include "ethidx/model/chain_source.hpp"
#include "headers.hpp"

namespace ethidx::evm {

struct NewBlockReply {
  Headers headers;                       ///< Empty if they are still to be read.
  std::optional<std::vector<Log>> logs;  ///< Set if they passed the request's level.
};

/// Where a request is for one block above finality, asks for its header and its logs in one round trip. The
/// logs are asked for by height, so they count only if they bear the header's hash. What is left unsettled is
/// to be asked for by hash.
NewBlockReply ask_for_new_block(const Node& node, const FetchRequest& request);

}  // namespace ethidx::evm
