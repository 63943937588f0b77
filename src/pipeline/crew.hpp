#pragma once

#include <atomic>

#include "assignment.hpp"
#include "ethidx/pipeline/run.hpp"
#include "ethidx/store/writer.hpp"

namespace ethidx::pipeline {

/// A queue with the workers and the writer that serve it, for one lane. What is unfinished when it is
/// destroyed is dropped, and stays uncovered.
class Crew {
 public:
  /// Settles a task whose chunk the writer has done with. It is called on the writer's threads.
  using OnWritten =
      std::function<void(const Job&, Delivery&, const store::WriteResult&, std::optional<RpcId>)>;

  struct Terms {
    Lane lane = Lane::backfill;
    size_t queue_capacity = 0;
    unsigned connections = 0;
    store::ChunkHandler handler;
    OnWritten on_written;
  };

  Crew(Run& of, std::vector<Assignment> work, Terms agreed);
  ~Crew() { dismiss(); }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  /// Starts workers until there are that many.
  void hire(int wanted);
  void dismiss();

  /// Waits while the queue is full.
  void publish(const Job& job, BlockRange blocks, const std::stop_token& stop) const;
  [[nodiscard]] const Assignment& assignment_for(const Task& task) const;

  Run& run;
  const std::vector<Assignment> assignments;
  const Terms terms;
  const std::unique_ptr<Transport> transport;
  store::Writer writer;
  Guarded<store::Session> bookmarks{store::Session(run.database, run.group.token())};
  std::atomic<int> size = 0;
  std::atomic<int> decoding = 0;  ///< Workers that may be waiting for the database.

 private:
  std::vector<std::jthread> workers_;
};

/// The handler that stores chunks.
store::ChunkHandler storing(const Chain& chain);

}  // namespace ethidx::pipeline
