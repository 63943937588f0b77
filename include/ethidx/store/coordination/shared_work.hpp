#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

// What planners and workers in different processes know of each other.

std::string database_identity(pg::Connection& db);

struct WorkerReport {
  int threads = 0;
  bool is_storing = false;
  std::vector<Task> in_hand;
};

/// It counts for a few seconds.
void save_worker_report(pg::Connection& db, const std::string& process, ChainId chain_id,
                        const WorkerReport& own);
/// Also forgets the processes that were killed long ago.
void remove_worker_report(pg::Connection& db, const std::string& process, ChainId chain_id);
/// Of all live processes together.
WorkerReport live_workers(pg::Connection& db, ChainId chain_id);

/// What the chain's runs have recorded of it.
struct ChainRecord {
  BlockNumber head = -1;
  BlockNumber finalized = -1;
  bool is_followed = false;
  bool has_endpoints_elsewhere = false;  ///< On the loopback of another host, where a worker lives.
};

ChainRecord chain_record(pg::Connection& db, ChainId chain_id);

struct Want {
  StreamId stream_id = 0;
  RangeSet blocks;
  bool has_transactions = false;  ///< The stream wants transactions, whatever the task.
};

/// What the task's stream wants of its task code. Nothing if there is no such stream. A planner may
/// still mend a retired one, which wants nothing.
std::optional<Want> want_for(pg::Connection& db, const Task& task);

struct AgedDeath {
  DeadTask dead;
  Duration age{};
};

std::vector<AgedDeath> deaths_within(pg::Connection& db, const Stream& stream, TaskCode task,
                                     BlockRange blocks);

}  // namespace ethidx::store
