#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "ethidx/store/write/chunk.hpp"
#include "ethidx/store/write/writer_tuner.hpp"

namespace ethidx::store {

/// Takes chunks from the workers and commits them in batches, on several connections.
class Writer {
 public:
  /// With no number of `connections`, they grow while that makes it faster.
  /// `on_failure` gets an error that no retry mends, after which that connection writes no more.
  Writer(pg::Database database, std::optional<int> connections, pg::Use use, ChunkHandler handler,
         std::function<void(std::exception_ptr)> on_failure);

  /// The chunks, which are of the same blocks, go into one commit. It waits while too many bytes are waiting.
  /// False if stopped.
  bool submit(std::vector<Chunk> chunks, const std::stop_token& stop);

  [[nodiscard]] bool idle() const;
  /// Whether a `submit` has lately had to wait.
  [[nodiscard]] bool is_backed_up() const;
  void wait_until_idle(Duration patience);

 private:
  void work(const std::stop_token& stop);
  std::vector<Chunk> take_batch(const std::stop_token& stop);

  pg::Database database_;
  pg::Use use_;
  ChunkHandler handler_;
  std::function<void(std::exception_ptr)> on_failure_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::vector<Chunk>> waiting_;
  size_t waiting_bytes_ = 0;
  int batches_in_hand_ = 0;
  int waiting_submitters_ = 0;
  Instant backed_up_at_;
  WriterTuner tuner_;
  std::vector<std::jthread> threads_;
};

}  // namespace ethidx::store
