#include "ethidx/store/write/writer.hpp"

namespace ethidx::store {
namespace {

// It bounds a batch too.
constexpr size_t most_waiting_bytes = 4 << 20;
constexpr size_t most_batch_chunks = 64;
constexpr int most_connections = 16;
constexpr auto backlog_remembered_for = 1s;

// COPY keeps one core of the server busy for each connection. One more fills the waits for the disk.
int first_connections() {
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) + 1, 3, 4);
}

}  // namespace

Writer::Writer(pg::Database database, std::optional<int> connections, pg::Use use, ChunkHandler handler,
               std::function<void(std::exception_ptr)> on_failure)
    : database_(std::move(database)),
      use_(use),
      handler_(std::move(handler)),
      on_failure_(std::move(on_failure)),
      tuner_(connections.value_or(first_connections()), connections.value_or(most_connections),
             Clock::now()) {}

bool Writer::submit(std::vector<Chunk> chunks, const std::stop_token& stop) {
  const size_t bytes = byte_count(chunks);
  const auto has_room = [&] { return waiting_.empty() || waiting_bytes_ + bytes <= most_waiting_bytes; };
  std::unique_lock lock(mutex_);
  while (std::ssize(threads_) < tuner_.connections())
    threads_.emplace_back([this](const std::stop_token& own) { work(own); });
  if (!has_room()) backed_up_at_ = Clock::now();
  ++waiting_submitters_;
  const bool is_taken = changed_.wait(lock, stop, has_room);
  --waiting_submitters_;
  if (!is_taken) return false;
  waiting_bytes_ += bytes;
  waiting_.push_back(std::move(chunks));
  changed_.notify_all();
  return true;
}

bool Writer::is_backed_up() const {
  const std::scoped_lock lock(mutex_);
  return waiting_submitters_ > 0 || Clock::now() < backed_up_at_ + backlog_remembered_for;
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
  const auto may_begin = [this] { return !waiting_.empty() && batches_in_hand_ < tuner_.connections(); };
  if (!changed_.wait(lock, stop, may_begin) || stop.stop_requested()) return batch;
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

void Writer::work(const std::stop_token& stop) {
  pg::Session session(database_, stop, use_);
  try {
    while (true) {
      const std::vector<Chunk> batch = take_batch(stop);
      if (batch.empty()) return;
      const std::vector<WriteResult> results = handler_(session, batch);
      for (size_t i = 0; i < batch.size(); ++i) batch[i].on_done(results[i]);
      const std::scoped_lock lock(mutex_);
      --batches_in_hand_;
      tuner_.note_batch(byte_count(batch), waiting_submitters_ > 0, Clock::now());
      changed_.notify_all();
    }
  } catch (const Cancelled&) {
    // The batch was rolled back.
  } catch (...) {
    on_failure_(std::current_exception());
  }
}

}  // namespace ethidx::store
