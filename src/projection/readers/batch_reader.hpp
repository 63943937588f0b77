#pragma once

#include <future>

#include "ethidx/base/threads.hpp"
#include "event_reader.hpp"

namespace ethidx::projection {

// A row that many events update keeps every version until the commit, and each update walks past them all.
constexpr int64_t most_events_one_by_one = 2'000;

/// Reads a projection's batches, the next one while the last is being applied. It changes settings only for
/// the length of a transaction, so any connection of the pool will do.
class BatchReader {
 public:
  /// The reader must outlive this. `state` is null for a command that asks no endpoint.
  BatchReader(const pg::Database& database, const EventReader& reader, StateReader* state,
              const std::stop_token& stop);
  ~BatchReader() { discard(); }
  BatchReader(const BatchReader&) = delete;
  BatchReader& operator=(const BatchReader&) = delete;

  /// A batch that begins where `blocks` do. It is wholly final, or wholly not. While the endpoints are slow
  /// it asks `is_void` now and then, and returns nothing once that is true. Throws Unanswered.
  std::optional<Batch> take(int64_t epoch, BlockRange blocks, BlockNumber finalized,
                            const std::function<bool()>& is_void);

  /// Drops what has been read ahead. Call it if the last batch was not committed.
  void discard();

 private:
  void begin_reading(int64_t epoch, BlockRange blocks, BlockNumber finalized);
  Batch read(int64_t epoch, BlockRange stored, BlockNumber finalized, const std::stop_token& stop);
  PeriodBounds period_bounds(BlockRange blocks, BlockRange stored, BlockNumber finalized);

  pg::Session session_;
  const EventReader& reader_;
  StateReader* state_;
  int64_t most_events_;
  int64_t limit_;
  int64_t window_;
  std::pair<int64_t, BlockNumber> ahead_of_;  ///< The epoch and the first block of `ahead_`.
  std::unique_ptr<StopGroup> ahead_stop_;
  std::future<Batch> ahead_;
};

}  // namespace ethidx::projection
