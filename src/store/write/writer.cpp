#include "ethidx/store/write/writer.hpp"

namespace ethidx::store {
namespace {

// It bounds a batch too.
constexpr size_t most_waiting_bytes = 4 << 20;
constexpr size_t most_batch_chunks = 64;

size_t byte_count(const std::vector<Chunk>& chunks) {
  size_t bytes = 0;
  for (const Chunk& chunk : chunks) bytes += chunk.rows->byte_count();
  return bytes;
}

}  // namespace

// COPY keeps one core of the server busy for each connection. One more fills the waits for the disk.
unsigned Writer::connections_for_bulk() {
  return std::clamp(std::thread::hardware_concurrency() + 1, 3U, 4U);
}

Writer::Writer(const pg::Database& database, unsigned connections, pg::Use use, ChunkHandler handler,
               std::function<void(std::exception_ptr)> on_failure)
    : use_(use), handler_(std::move(handler)), on_failure_(std::move(on_failure)) {
  while (threads_.size() < connections) {
    threads_.emplace_back([this, database](const std::stop_token& stop) { work(database, stop); });
  }
}

bool Writer::submit(std::vector<Chunk> chunks, const std::stop_token& stop) {
  const size_t bytes = byte_count(chunks);
  const auto has_room = [&] { return waiting_.empty() || waiting_bytes_ + bytes <= most_waiting_bytes; };
  std::unique_lock lock(mutex_);
  if (!changed_.wait(lock, stop, has_room)) return false;
  waiting_bytes_ += bytes;
  waiting_.push_back(std::move(chunks));
  changed_.notify_all();
  return true;
}

bool Writer::idle() const {
  const std::scoped_lock lock(mutex_);
  return waiting_.empty() && batches_in_hand_ == 0;
}

void Writer::wait_until_idle(Duration patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [this] { return waiting_.empty() && batches_in_hand_ == 0; });
}

// A batch is whatever has gathered during the last one, so a lone chunk is never kept waiting.
std::vector<Chunk> Writer::take_batch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::vector<Chunk> batch;
  if (!changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) || stop.stop_requested()) return batch;
  RangeSet blocks;
  while (!waiting_.empty() && batch.size() < most_batch_chunks &&
         !blocks.overlaps(waiting_.front().front().blocks)) {
    blocks.add(waiting_.front().front().blocks);
    waiting_bytes_ -= byte_count(waiting_.front());
    std::ranges::move(waiting_.front(), std::back_inserter(batch));
    waiting_.pop_front();
  }
  ++batches_in_hand_;
  changed_.notify_all();
  return batch;
}

void Writer::work(const pg::Database& database, const std::stop_token& stop) {
  pg::Session session(database, stop, use_);
  try {
    while (true) {
      const std::vector<Chunk> batch = take_batch(stop);
      if (batch.empty()) return;
      const std::vector<WriteResult> results = handler_(session, batch);
      for (size_t i = 0; i < batch.size(); ++i) batch[i].on_done(results[i]);
      const std::scoped_lock lock(mutex_);
      --batches_in_hand_;
      changed_.notify_all();
    }
  } catch (const Cancelled&) {
    // The batch was rolled back.
  } catch (...) {
    on_failure_(std::current_exception());
  }
}

}  // namespace ethidx::store
