#pragma once

#include <future>

#include "event_reader.hpp"

namespace ethidx::projection {

/// Reads a projection's batches, the next one while the last is being applied. It changes settings only for
/// the length of a transaction, so any connection of the pool will do.
class BatchReader {
 public:
  /// The reader must outlive this.
  BatchReader(const pg::Database& database, const EventReader& reader, const std::stop_token& stop);

  /// A batch that begins where `blocks` do. It is wholly final, or wholly not.
  Batch take(int64_t epoch, BlockRange blocks, BlockNumber finalized);

 private:
  Batch read(int64_t epoch, BlockRange blocks, BlockNumber finalized);

  pg::Session session_;
  const EventReader& reader_;
  int64_t most_events_;
  int64_t limit_;
  int64_t window_;
  std::future<Batch> ahead_;
};

}  // namespace ethidx::projection
