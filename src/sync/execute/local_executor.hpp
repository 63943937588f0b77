#pragma once

#include <atomic>

#include "ethidx/store/write/writer.hpp"
#include "executor.hpp"

namespace ethidx::sync {

/// A queue with the workers and the writer that serve it, for one lane. What is unfinished when it is
/// destroyed is dropped, and stays uncovered.
class LocalExecutor final : public Executor {
 public:
  /// Settles a task whose chunk the writer has done with. It is called on the writer's threads.
  using OnWritten =
      std::function<void(const Job&, Delivery&, const store::WriteResult&, std::optional<RpcId>)>;
  /// For tasks that any process may have planned. With null, the worker leaves the delivery.
  using TakeUp =
      std::function<std::shared_ptr<const Assignment>(Delivery&, ChainSource&, const std::stop_token&)>;

  struct Terms {
    Lane lane = Lane::backfill;
    size_t queue_capacity = 0;
    unsigned connections = 0;
    store::ChunkHandler handler;
    OnWritten on_written;
    TakeUp take_up;  ///< Without it, each task is of one of the assignments.
  };

  LocalExecutor(Run& of, std::vector<Assignment> work, Terms agreed);
  ~LocalExecutor() override { dismiss(); }
  LocalExecutor(const LocalExecutor&) = delete;
  LocalExecutor& operator=(const LocalExecutor&) = delete;

  void start() override;
  void stop() override;
  void dismiss();

  [[nodiscard]] int64_t task_blocks(const Assignment& assignment) const override {
    return assignment.pace->task_blocks();
  }
  void publish(const Job& job, BlockRange blocks, const std::stop_token& stop) override;
  std::vector<DeadTask> take_dead() override { return transport->take_dead(); }
  [[nodiscard]] bool drained() const override { return transport->drained(); }

  [[nodiscard]] bool is_storing() const override { return !writer.idle() || decoding > 0; }
  [[nodiscard]] bool is_cut_off() const override { return false; }

  const Terms terms;
  const std::unique_ptr<Transport> transport;
  store::Writer writer;
  Guarded<pg::Session> bookmarks{pg::Session(run.database, run.group.token())};
  std::atomic<int> size = 0;
  std::atomic<int> decoding = 0;  ///< Workers that may be waiting for the database.

 private:
  std::vector<std::jthread> workers_;
};

/// The host and the process id.
std::string process_name();

/// The handler that stores chunks.
store::ChunkHandler storing(const Chain& chain);

}  // namespace ethidx::sync
