#pragma once

#include <functional>
#include <memory>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint_access.hpp"
#include "ethidx/model/filter.hpp"

namespace ethidx {

/// Where an endpoint stands.
struct Position {
  ChainId chain_id = 0;
  BlockNumber head = 0;
  std::optional<BlockNumber> finalized;
};

/// What an endpoint can do for a range of blocks.
struct Examination {
  Abilities abilities;
  BlockNumber earliest = 0;  ///< It lacks the blocks below this one, or their logs.
};

struct FetchRequest {
  BlockRange blocks;
  Filter filter;
  Verification level = Verification::checked;
  int64_t blocks_per_request = 1;
  BlockNumber head = 0;
  BlockNumber finalized = 0;
};

struct Fetched {
  std::vector<Log> logs;         ///< In chain order, each with its time.
  std::vector<BlockRef> blocks;  ///< Every block above finality, and at a proved level every block.
  size_t reply_bytes = 0;
  int64_t logs_read = 0;  ///< Before filtering.
};

/// Reads one kind of chain. It serves one thread, and throws Refused or Cancelled.
class ChainSource {
 public:
  virtual ~ChainSource() = default;

  virtual ChainId chain_id(EndpointAccess& endpoint) = 0;
  virtual Position position(EndpointAccess& endpoint) = 0;
  virtual Examination examine(EndpointAccess& endpoint, BlockRange blocks) = 0;
  /// Finds its limits by asking for too much, which a run never does on purpose.
  virtual void measure_limits(EndpointAccess& endpoint, BlockRange blocks) = 0;
  /// The blocks that the chain has at those heights.
  virtual std::vector<BlockRef> blocks(EndpointAccess& endpoint, BlockRange heights) = 0;
  virtual Fetched fetch(EndpointAccess& endpoint, const FetchRequest& request) = 0;
};

using SourceFactory = std::function<std::unique_ptr<ChainSource>(const Chain&)>;

}  // namespace ethidx
