#pragma once

#include "executor.hpp"
#include "worker_pool.hpp"

namespace ethidx::sync {

/// Does a lane's tasks on threads of this process, behind an in-process queue.
class LocalExecutor final : public Executor {
 public:
  LocalExecutor(Run& run, Lane lane, TaskListener& listener, store::ChunkHandler handler);

  void tend(bool is_needed) override;
  void stop() override;
  [[nodiscard]] bool has_room() const override {
    return waiting_.empty() && workers_.setup.transport->has_room(lane_);
  }
  [[nodiscard]] int64_t task_blocks(const JobGroup& jobs) override {
    return workers_.sizer_for(jobs).task_blocks();
  }
  void publish(const ScheduledTask& task) override;
  void cancel(Ticket ticket) override;
  [[nodiscard]] bool is_storing() const override { return workers_.is_storing(); }
  [[nodiscard]] bool is_cut_off() const override { return false; }

 private:
  struct OpenTask {
    JobGroup jobs;
    std::stop_source cancellation;
  };

  /// With no jobs if the task has been cancelled.
  [[nodiscard]] ResolvedTask look_up(const Task& task) const;
  ResolvedTask resolve(Delivery& delivery);
  void flush();

  Lane lane_;
  TaskListener& listener_;
  Guarded<std::map<Ticket, OpenTask>> open_;
  std::deque<Task> waiting_;  ///< For room in the queue.
  WorkerPool workers_;
};

}  // namespace ethidx::sync
