// What runs have done. Nothing is decided from these lists, so PostgreSQL writes them as the API's JSON.
#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

/// The chain and the run that a report is narrowed to, if any.
struct ActivityScope {
  std::optional<ChainId> chain;
  std::optional<int64_t> run;
};

struct Page {
  int64_t limit = 0;
  int64_t offset = 0;
};

/// Rates over the last `seconds`, or else over the run or the last hour, in at most `points` steps.
std::string history_json(pg::Connection& db, const ActivityScope& scope, std::optional<int64_t> seconds,
                         int64_t points);

struct ExecutionSearch {
  /// The values that `sort` may have.
  static const std::vector<std::string>& sort_keys();

  std::optional<std::string> status;
  bool of_current_runs = false;  ///< Those that `WorkerCounts` counts.
  std::string sort;
  bool descending = true;
  Page page;
};
std::string executions_json(pg::Connection& db, const ActivityScope& scope, const ExecutionSearch& search);

struct FailureSearch {
  std::optional<std::string> cause;
  std::optional<int64_t> rpc_id;
  int64_t before_id = 0;
  int64_t limit = 0;
};
std::string failures_json(pg::Connection& db, const ActivityScope& scope, const FailureSearch& search);

std::string dead_tasks_json(pg::Connection& db, std::optional<ChainId> chain, Page page);

struct Requeued {
  int64_t tasks = 0;
  int64_t without_run = 0;  ///< Those of them that no live run wants.
};
/// Marks the dead tasks with these ids, or all, to be tried again.
Requeued requeue_dead_tasks(pg::Connection& db, std::optional<ChainId> chain,
                            const std::optional<std::vector<int64_t>>& ids);

}  // namespace ethidx::query
