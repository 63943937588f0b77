#pragma once

#include "ethidx/base/time.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint.hpp"
#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

using RunId = int64_t;

/// A worker's time on one endpoint.
struct Execution {
  int64_t number = 0;
  std::string worker;
  RpcId rpc_id = 0;
  int64_t blocks = 0;
  int64_t events = 0;
  int64_t retries = 0;
  Instant started_at;
  std::optional<Instant> ended_at;
  std::optional<std::string> error;  ///< Set if it failed.
};

struct RunTotals {
  int64_t blocks = 0;
  int64_t events = 0;
  int64_t failed_workers = 0;
  Duration duration{};
};

/// A run that plans may work too.
enum class Role { plans, works };

/// Adds a row to `system_metrics`, and closes the rows of runs that were killed.
RunId begin_run(pg::Connection& db, ChainId chain_id, Role role);
/// The name of the session lock that shows other processes that the run lives. Take it before `begin_run`
/// commits.
std::string run_lock_name(RunId run_id);

/// SQL that selects the rows of `system_metrics` whose runs are held.
std::string live_runs();

struct RunJob {
  StreamId stream_id = 0;
  TaskCode task = TaskCode::events;
  RangeSet blocks;
  Verification least = Verification::checked;
};

/// Tells other processes what the run is to fetch.
void save_jobs(pg::Connection& db, RunId run_id, const std::vector<RunJob>& jobs);

void save_run(pg::Connection& db, RunId run_id, const RunTotals& totals, std::string_view status);
void save_execution(pg::Connection& db, RunId run_id, const Execution& execution);

/// What a run stored of one stream since its last sample.
struct StreamSample {
  StreamId stream_id = 0;
  TaskCode task = TaskCode::events;
  int64_t blocks = 0;
  int64_t rows = 0;
};

/// Called about once a second by each run, with the time since its last call.
void save_samples(pg::Connection& db, RunId run_id, Duration elapsed,
                  const std::vector<StreamSample>& samples);
/// Thins the figures and failures that have aged. Each run calls it at its start and then every few minutes.
void thin_metrics(pg::Connection& db, ChainId chain_id);

}  // namespace ethidx::store
