#include "batch_reader.hpp"

#include <cmath>

#include "ethidx/base/heartbeat.hpp"

namespace ethidx::projection {
namespace {

constexpr int64_t most_events_in_batches = 50'000;
// The calls of a batch are in flight together, and it takes a round trip however few they are.
constexpr int64_t most_events_with_calls = 8'000;
constexpr double seconds_of_calls_per_batch = 5;
constexpr int64_t most_bytes = 32 << 20;
constexpr int64_t first_window = 1'000;
constexpr auto between_looks_for_reorg = 300ms;

int64_t most_events_for(const EventReader& reader) {
  if (reader.asks_the_chain()) return most_events_with_calls;
  return std::ranges::all_of(reader.handlers(), &Handler::takes_batches) ? most_events_in_batches
                                                                         : most_events_one_by_one;
}

}  // namespace

BatchReader::BatchReader(const pg::Database& database, const EventReader& reader, StateReader* state,
                         const std::stop_token& stop)
    : session_(database, stop),
      reader_(reader),
      state_(state),
      most_events_(most_events_for(reader)),
      limit_(most_events_one_by_one),
      window_(first_window) {}

std::optional<Batch> BatchReader::take(int64_t epoch, BlockRange blocks, BlockNumber finalized,
                                       const std::function<bool()>& is_void) {
  if (!ahead_.valid() || ahead_of_ != std::pair(epoch, blocks.from)) begin_reading(epoch, blocks, finalized);
  // No endpoint answers for a block that a reorg has taken back.
  while (ahead_.wait_for(between_looks_for_reorg) != std::future_status::ready && reader_.asks_the_chain()) {
    Heartbeat::beat();
    if (!is_void()) continue;
    discard();
    return std::nullopt;
  }
  Batch batch = ahead_.get();
  if (const BlockRange rest{batch.blocks.to + 1, blocks.to}; !rest.empty() && !batch.closes_periods)
    begin_reading(epoch, rest, finalized);
  return batch;
}

void BatchReader::discard() {
  if (!ahead_.valid()) return;
  ahead_stop_->stop();
  ahead_.wait();
  ahead_ = {};
}

void BatchReader::begin_reading(int64_t epoch, BlockRange blocks, BlockNumber finalized) {
  discard();
  ahead_of_ = {epoch, blocks.from};
  ahead_stop_ = std::make_unique<StopGroup>(session_.stop_token());
  ahead_ = std::async(std::launch::async, &BatchReader::read, this, epoch, blocks, finalized,
                      ahead_stop_->token());
}

PeriodBounds BatchReader::period_bounds(BlockRange blocks, BlockRange stored, BlockNumber finalized) {
  if (!reader_.has_schedules()) return {blocks};
  const pg::Result closed = session_.run([&](pg::Connection& db) {
    return db.query(R"(SELECT FROM projections WHERE name = $1
                         AND (periods_closed AND applied + 1 = $2 OR $2 <= ALL (first_blocks)))",
                    reader_.definition().name, blocks.from);
  });
  return {blocks, !closed.empty(), blocks.to == stored.to && blocks.to < finalized};
}

// A query is limited to a window of blocks as well as by LIMIT. A partition that is being loaded has no
// statistics, so PostgreSQL may choose a plan that reads the whole range before it returns a row.
Batch BatchReader::read(int64_t epoch, BlockRange stored, BlockNumber finalized,
                        const std::stop_token& stop) {
  const Instant began = Clock::now();
  const BlockRange blocks = stored.from <= finalized ? stored.within({0, finalized}) : stored;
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
  if (reader_.asks_the_chain()) {
    ChainAnswers chain(session_, reader_.definition().chain_id, state_, stop);
    reader_.add_calls_asking(events, period_bounds(batch.blocks, stored, finalized), chain, batch);
  } else {
    reader_.add_calls(events, batch);
  }
  const int64_t count =
      reader_.has_schedules() ? std::max(std::ssize(events), std::ssize(batch.calls)) : std::ssize(events);
  if (!batch.calls.empty()) {
    const int64_t bytes_each = 1 + std::ssize(batch.input.view()) / count;
    limit_ = std::clamp<int64_t>(most_bytes / bytes_each, 2, most_events_);
  }
  // On a slow endpoint, readers should see the state move.
  if (const double seconds = to_seconds(Clock::now() - began);
      reader_.asks_the_chain() && seconds > seconds_of_calls_per_batch)
    limit_ = std::clamp<int64_t>(
        std::llround(static_cast<double>(count) * seconds_of_calls_per_batch / seconds), 2, limit_);
  // The next window is sized to hold a little under the limit. A window that ended early at the head is too
  // small a sample to go by.
  if (batch.blocks.size() == window_ || batch.blocks.to < blocks.to) {
    const double growth = std::min(16.0, 0.8 * static_cast<double>(limit_) / static_cast<double>(count + 1));
    window_ =
        std::min(1 + static_cast<int64_t>(growth * static_cast<double>(batch.blocks.size())), max_block);
  }
  return batch;
}

}  // namespace ethidx::projection
