#pragma once

#include "worker_pool.hpp"

namespace ethidx::sync {

/// A delivery whose rows are with the writer. It is settled once the writer has answered for each of its
/// streams. This is the one place that decides what follows from a write that was refused.
class PendingCommit {
 public:
  PendingCommit(WorkerPool& workers, std::shared_ptr<Delivery> delivery, int64_t execution,
                std::optional<RpcId> endpoint)
      : workers_(workers), delivery_(std::move(delivery)), execution_(execution), endpoint_(endpoint) {}

  /// The writer calls it for each stream in turn, on one thread.
  void note(const Job& job, const store::WriteResult& result, const store::EventCounts& events);

 private:
  WorkerPool& workers_;
  std::shared_ptr<Delivery> delivery_;
  int64_t execution_;
  std::optional<RpcId> endpoint_;
  size_t answers_ = 0;
  std::vector<Task> retries_;
};

}  // namespace ethidx::sync
