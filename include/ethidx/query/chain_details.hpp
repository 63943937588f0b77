#pragma once

#include "ethidx/model/block_range.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

/// What `ethidx status` lists besides the status. These can be long, so a monitor's requests do not read
/// them.
struct ChainDetails {
  struct DeadTask {
    std::string stream;
    std::string task;
    BlockRange blocks;
    int64_t attempts = 0;
    std::string error;
    std::string created_at;
  };

  /// A process that takes tasks from the broker.
  struct WorkerProcess {
    std::string name;
    int64_t threads = 0;
  };

  std::vector<DeadTask> dead_tasks;
  std::vector<WorkerProcess> worker_processes;
  std::map<int64_t, int64_t> children;  ///< By stream id, for the streams of factories.

  [[nodiscard]] std::optional<int64_t> children_of(int64_t stream_id) const {
    return children.contains(stream_id) ? std::optional(children.at(stream_id)) : std::nullopt;
  }
};

ChainDetails read_details(pg::Connection& db, ChainId chain_id);

}  // namespace ethidx::query
