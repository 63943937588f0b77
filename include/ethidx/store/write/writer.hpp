#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "ethidx/store/write/chunk.hpp"

namespace ethidx::store {

/// Takes chunks from the workers and commits them in batches, on several connections.
class Writer {
 public:
  /// `on_failure` gets an error that no retry mends, after which that connection writes no more.
  Writer(const pg::Database& database, unsigned connections, pg::Use use, ChunkHandler handler,
         std::function<void(std::exception_ptr)> on_failure);

  static unsigned connections_for_bulk();

  /// The chunks, which are of the same blocks, go into one commit. It waits while too many bytes are waiting.
  /// False if stopped.
  bool submit(std::vector<Chunk> chunks, const std::stop_token& stop);

  [[nodiscard]] bool idle() const;
  void wait_until_idle(Duration patience);

 private:
  void work(const pg::Database& database, const std::stop_token& stop);
  std::vector<Chunk> take_batch(const std::stop_token& stop);

  pg::Use use_;
  ChunkHandler handler_;
  std::function<void(std::exception_ptr)> on_failure_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::vector<Chunk>> waiting_;
  size_t waiting_bytes_ = 0;
  size_t batches_in_hand_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace ethidx::store
