#pragma once

#include "ethidx/sync/run.hpp"

namespace ethidx::sync {

/// Tells the pool which blocks other planners' tasks are about, and how far the endpoints have got. For a
/// run's own tasks, its planner and its tracker do that. Any thread may use it.
class HeadPoller {
 public:
  explicit HeadPoller(Run& run) : run_(run) {}

  /// Has the endpoints examined for `blocks`, unless they have been. `likely` will probably be next.
  void expect(BlockRange blocks, BlockRange likely);
  /// Whether an endpoint has the block. It asks, one at a time, only while none that suits is known to.
  bool find(BlockNumber block, Verification level, const std::vector<RpcId>& avoid, ChainSource& source,
            const std::stop_token& stop);
  /// Once the head is followed, the pool no longer asks those that seem to lag. This does.
  void refresh(BlockNumber head, ChainSource& source, const std::stop_token& stop);

 private:
  std::optional<BlockNumber> ask_head(RpcId id, ChainSource& source, const std::stop_token& stop);

  Run& run_;
  Guarded<RangeSet> expected_;
};

}  // namespace ethidx::sync
