#pragma once

#include <set>

#include "ethidx/store/partitions.hpp"

namespace ethidx::store {

/// Builds the secondary indexes of a chain's partitions, each as soon as no backfill is loading it.
/// That halves the cost of keeping them up during the load, and also mends what a killed run left.
class IndexKeeper {
 public:
  IndexKeeper(const Database& database, Chain chain, std::stop_token stop);

  /// `loading` is what this process has yet to write. Other processes leave those partitions alone.
  /// A follower writes the blocks from `followed_from` on, and must never wait for a build.
  void build_due(const RangeSet& loading, std::optional<BlockNumber> followed_from = std::nullopt);

 private:
  void set_claim(Connection& db, const Partition& partition, bool claimed);
  void build(Connection& db, const Partition& partition);

  Session session_;
  Chain chain_;
  std::stop_token stop_;
  std::set<std::string> claimed_;
  int claimed_in_generation_ = 0;
};

}  // namespace ethidx::store
