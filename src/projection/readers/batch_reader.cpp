#include "batch_reader.hpp"

namespace ethidx::projection {
namespace {

// A row that many events update keeps every version until the commit, and each update walks past them all.
constexpr int64_t most_events_one_by_one = 2'000;
constexpr int64_t most_events_in_batches = 50'000;
constexpr int64_t most_bytes = 32 << 20;
constexpr int64_t first_window = 1'000;

}  // namespace

BatchReader::BatchReader(const pg::Database& database, const EventReader& reader, const std::stop_token& stop)
    : session_(database, stop),
      reader_(reader),
      most_events_(std::ranges::all_of(reader.handlers(), &Handler::takes_batches) ? most_events_in_batches
                                                                                   : most_events_one_by_one),
      limit_(most_events_one_by_one),
      window_(first_window) {}

Batch BatchReader::take(int64_t epoch, BlockRange blocks, BlockNumber finalized) {
  Batch batch = ahead_.valid() ? ahead_.get() : Batch();
  if (batch.epoch != epoch || batch.blocks.from != blocks.from) batch = read(epoch, blocks, finalized);
  if (const BlockRange rest{batch.blocks.to + 1, blocks.to}; !rest.empty())
    ahead_ = std::async(std::launch::async, &BatchReader::read, this, epoch, rest, finalized);
  return batch;
}

// A query is limited to a window of blocks as well as by LIMIT. A partition that is being loaded has no
// statistics, so PostgreSQL may choose a plan that reads the whole range before it returns a row.
Batch BatchReader::read(int64_t epoch, BlockRange blocks, BlockNumber finalized) {
  if (blocks.from <= finalized) blocks.to = std::min(blocks.to, finalized);
  Batch batch{epoch, blocks.first(window_)};
  const auto select = [&](std::optional<int64_t> limit) {
    batch.events = session_.transaction([&](pg::Connection& db) {
      db.script(
          "SET LOCAL enable_seqscan = off; SET LOCAL work_mem = '64MB'; SET LOCAL "
          "max_parallel_workers_per_gather = 0");
      return db.query(reader_.query(db, batch.blocks) + " LIMIT $1", limit);
    });
    return std::span(batch.events.begin(), batch.events.end());
  };
  std::span<const pg::Row> events = select(limit_);
  if (std::ssize(events) == limit_) {
    // The limit may have cut off some events of the last block, so that block is left for the next batch.
    const BlockNumber last = events.back().integer(0);
    batch.blocks.to = std::max(blocks.from, last - 1);
    while (!events.empty() && events.back().integer(0) == last) events = events.first(events.size() - 1);
    if (last == blocks.from) events = select(std::nullopt);
  }
  reader_.add_calls(events, batch);
  if (!batch.calls.empty()) {
    const int64_t bytes_each = 1 + std::ssize(batch.input.view()) / std::ssize(events);
    limit_ = std::clamp<int64_t>(most_bytes / bytes_each, 2, most_events_);
  }
  // The next window is sized to hold a little under the limit. A window that ended early at the head is too
  // small a sample to go by.
  if (batch.blocks.size() == window_ || batch.blocks.to < blocks.to) {
    const double growth =
        std::min(16.0, 0.8 * static_cast<double>(limit_) / static_cast<double>(events.size() + 1));
    window_ =
        std::min(1 + static_cast<int64_t>(growth * static_cast<double>(batch.blocks.size())), max_block);
  }
  return batch;
}

}  // namespace ethidx::projection
