#pragma once

#include "broker/broker_executor.hpp"
#include "execute/local_executor.hpp"

namespace ethidx::sync {

/// Fetches the blocks that come while the chain is followed, with workers and a connection of its own, so
/// that they never wait behind a backfill. It keeps at each block until it is stored.
class HeadLane {
 public:
  struct Holdup {
    Duration length{};
    BlockRange blocks;
  };

  explicit HeadLane(Run& run) : run_(run) {}

  /// Runs until it is stopped.
  void work(const std::stop_token& stop);

  /// The first call starts the lane at `target`.
  void advance(BlockNumber target);
  /// The stored blocks from `fork` on were removed.
  void rewind(BlockNumber fork);

  [[nodiscard]] bool has_begun() const { return state_.lock()->offered_to.has_value(); }
  /// The job's blocks that are this lane's, or are yet to come.
  [[nodiscard]] RangeSet takes(const Job& job) const;
  /// The blocks that have waited longest to be stored.
  [[nodiscard]] Holdup holdup() const;

 private:
  struct Share {
    RangeSet unstored;
    RangeSet published;  ///< Among them.
    RangeSet dead;       ///< Among them too.
    /// When each of those was first published, the oldest first. Newer blocks must not hide one that fails.
    std::vector<std::pair<Instant, BlockRange>> waits;
    Instant resting_until;
    int deaths = 0;  ///< In a row.

    void forget_stored_waits();
  };

  struct State {
    BlockNumber target = -1;
    std::optional<BlockNumber> offered_to;  ///< Each block up to here is in the shares, or is not the lane's.
    std::optional<BlockNumber> fork;        ///< Of a rewind that the shares do not show yet.
    std::map<JobKey, Share> shares;
  };

  std::vector<Assignment> start_afresh(pg::Session& session);
  std::unique_ptr<Executor> executor_for(std::vector<Assignment> assignments, Outstanding& outstanding);
  void offer_new_blocks(const Executor& crew);
  void publish(Executor& crew, const Job& job, pg::Session& session, const std::stop_token& stop);
  void collect_dead(Executor& crew);
  void settle(const Job& job, Delivery& delivery, const store::WriteResult& result,
              std::optional<RpcId> endpoint);
  void note_stored(const Job& job, BlockRange blocks);

  Run& run_;
  Guarded<State> state_;
  Notifier news_;
};

}  // namespace ethidx::sync
