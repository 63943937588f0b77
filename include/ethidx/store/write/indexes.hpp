#pragma once

#include <map>
#include <set>

#include "ethidx/pg/locks.hpp"
#include "ethidx/store/write/partitions.hpp"

namespace ethidx::store {

struct IndexWork;

/// Builds the secondary indexes of a chain's partitions, each as soon as no backfill is loading it.
/// That halves the cost of keeping them up during the load, and also mends what a killed run left.
/// While any process follows the chain, every build is concurrent, and holds up no writer.
class IndexKeeper {
 public:
  IndexKeeper(const pg::Database& database, Chain chain, std::stop_token stop);

  /// `loading` is what this process has yet to write. Other processes leave those partitions alone.
  /// A follower writes the blocks from `followed_from` on, whose indexes wait for no backfill. It gets at
  /// most one older partition built in a call, so that the head's next one is not kept waiting.
  /// Returns whether any index is still to be built.
  bool build_due(const RangeSet& loading, std::optional<BlockNumber> followed_from = std::nullopt);

 private:
  void renew_claims(const std::vector<IndexWork>& plan, const RangeSet& loading);
  bool is_loading(const Partition& partition);
  bool build_unless_taken(const Partition& partition, bool following);
  // These two return false if they made way for a follower that has just started.
  bool build(const IndexWork& work, bool concurrently);
  bool run_side_by_side(const Partition& partition, const std::vector<std::string>& statements,
                        size_t most_lanes, bool concurrently);
  std::vector<IndexWork> read_plan();
  bool is_followed();

  pg::Session session_;
  Chain chain_;
  std::stop_token stop_;
  std::map<std::string, pg::SessionLock> claims_;  ///< On the partitions that this process is loading.
};

}  // namespace ethidx::store
