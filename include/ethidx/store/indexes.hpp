#pragma once

#include <set>

#include "ethidx/store/partitions.hpp"

namespace ethidx::store {

struct IndexWork;

/// Builds the secondary indexes of a chain's partitions, each as soon as no backfill is loading it.
/// That halves the cost of keeping them up during the load, and also mends what a killed run left.
/// While any process follows the chain, every build is concurrent, and holds up no writer.
class IndexKeeper {
 public:
  IndexKeeper(const Database& database, Chain chain, std::stop_token stop);

  /// `loading` is what this process has yet to write. Other processes leave those partitions alone.
  /// A follower writes the blocks from `followed_from` on, whose indexes wait for no backfill. It gets at
  /// most one older partition built in a call, so that the head's next one is not kept waiting.
  void build_due(const RangeSet& loading, std::optional<BlockNumber> followed_from = std::nullopt);

 private:
  void renew_claims(Connection& db, const std::vector<IndexWork>& plan, const RangeSet& loading);
  bool is_loading(Connection& db, const Partition& partition) const;
  bool build_unless_taken(Connection& db, const Partition& partition, bool following);
  // These two return false if they made way for a follower that has just started.
  bool build(Connection& db, const IndexWork& work, bool concurrently);
  bool run_side_by_side(Connection& db, const Partition& partition,
                        const std::vector<std::string>& statements, size_t most_lanes, bool concurrently);
  bool is_followed(Connection& db) const;

  Session session_;
  Chain chain_;
  std::stop_token stop_;
  std::set<std::string> claimed_;
  int claimed_in_generation_ = 0;
};

}  // namespace ethidx::store
