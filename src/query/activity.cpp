#include "ethidx/query/activity.hpp"

#include "runs_sql.hpp"

namespace ethidx::query {
namespace {

// A step is a multiple of the longest stored one, so that no point is empty for having been merged. Runs side
// by side add up, and a run that lived for part of a step counts at its own rate.
constexpr std::string_view history_sql = R"({0},
run AS (SELECT * FROM ({1}) AS r WHERE id = $2),
span AS (SELECT coalesce(till - $3 * interval '1 s', (SELECT started_at FROM run), till - interval '1 h') AS since, till
         FROM (SELECT coalesce((SELECT ended_at FROM run), now()) AS till) AS t),
samples AS MATERIALIZED (
  SELECT run_id, sampled_at, step_seconds, seconds, blocks, events, calls, errors, timed_calls, latency_total_ms
  FROM run_samples
  WHERE ($1::bigint IS NULL OR chain_id = $1) AND ($2 IS NULL OR run_id = $2)
    AND sampled_at BETWEEN (SELECT since - interval '1 day' FROM span) AND (SELECT till + interval '2 s' FROM span)
    AND sampled_at + (step_seconds - 1) * interval '1 s' >= (SELECT since FROM span)),
step AS MATERIALIZED (
  SELECT (longest * greatest(1, ceil(extract(epoch FROM till - since) / ($4 - 1) / longest)))::bigint AS step
  FROM span, (SELECT greatest(max(step_seconds), 2) AS longest FROM samples) AS l),
by_run AS (
  SELECT date_bin((SELECT step * interval '1 s' FROM step), least(sampled_at, (SELECT till FROM span)), 'epoch') AS time,
         sum(seconds) AS seconds, sum(blocks::float8) AS blocks, sum(events::float8) AS events, sum(calls::float8) AS calls,
         sum(errors::float8) AS errors, sum(timed_calls::float8) AS timed_calls, sum(latency_total_ms) AS latency
  FROM samples GROUP BY 1, run_id),
by_step AS (
  SELECT time, greatest(max(seconds), least(sum(seconds), (SELECT step FROM step)), 0.001) AS seconds,
         sum(blocks) AS blocks, sum(events) AS events, sum(calls) AS calls, sum(errors)::bigint AS errors,
         sum(latency) / nullif(sum(timed_calls), 0) AS latency
  FROM by_run GROUP BY time)
SELECT json_build_object('from', since, 'to', till, 'step_seconds', step,
  'points', (SELECT coalesce(json_agg(p), '[]') FROM (
     SELECT time, round((blocks / seconds)::numeric, 3) AS blocks_per_second,
            round((events / seconds)::numeric, 2) AS events_per_second,
            round((calls / seconds)::numeric, 2) AS calls_per_second, round(latency::numeric, 1) AS latency_ms, errors
     FROM by_step ORDER BY time) AS p),
  'runs', (SELECT coalesce(json_agg(r), '[]') FROM ({1} WHERE $1 IS NULL OR chain_id = $1 ORDER BY id DESC LIMIT 100) AS r))
FROM span, step)";

constexpr std::string_view executions_sql = R"({0},
matching AS MATERIALIZED (
  SELECT * FROM (
    SELECT run_id, execution, s.chain_id, worker, rpc_id, r.name AS endpoint, executions,
           CASE WHEN killed THEN 'failed' ELSE c.status END AS status, c.blocks, c.events, retries, c.started_at,
           CASE WHEN killed THEN c.started_at + c.duration ELSE c.ended_at END AS ended_at, c.duration,
           CASE WHEN killed THEN 'its process was killed' ELSE error END AS error
    FROM consumer_metrics c JOIN system_metrics s ON s.id = run_id LEFT JOIN rpcs r ON r.id = rpc_id,
         LATERAL (SELECT c.status = 'processing' AND run_id NOT IN (SELECT id FROM live) AS killed) AS k
    WHERE ($1::bigint IS NULL OR s.chain_id = $1) AND ($2::integer IS NULL OR run_id = $2)
      AND (NOT $6 OR run_id IN (SELECT id FROM live UNION ALL
                                SELECT max(id) FROM system_metrics
                                WHERE plans AND chain_id NOT IN (SELECT chain_id FROM live) GROUP BY chain_id))) AS e
  WHERE $3::text IS NULL OR status = $3)
SELECT json_build_object('total', (SELECT count(*) FROM matching), 'executions', coalesce(json_agg(e), '[]')) FROM (
  SELECT run_id, execution, chain_id, worker, rpc_id, endpoint, status, blocks, events, retries, started_at, ended_at,
         round(extract(epoch FROM duration), 3) AS duration_seconds, error, executions AS merged
  FROM (SELECT * FROM matching ORDER BY {1} {2}, run_id {2}, execution {2} LIMIT $4 OFFSET $5) AS page) AS e)";

// An endpoint's failures are not any one run's, so those of a run are its chain's while it lived.
constexpr const char* failures_sql = R"(
WITH matching AS NOT MATERIALIZED (
  SELECT * FROM failures f WHERE ($1::bigint IS NULL OR chain_id = $1) AND ($6::bigint IS NULL OR rpc_id = $6)
  AND ($2::integer IS NULL OR EXISTS (
    SELECT FROM system_metrics s WHERE s.id = $2 AND s.chain_id = f.chain_id
      AND failed_at >= started_at AND first_at <= started_at + duration + interval '2 s'))),
by_endpoint AS (
  SELECT cause, rpc_id, sum(count) AS count, min(first_at) AS first_at, max(failed_at) AS last_at, max(id) AS newest
  FROM matching GROUP BY 1, 2),
by_cause AS (
  SELECT cause, sum(count) AS count, min(first_at) AS first_at, max(last_at) AS last_at, max(newest) AS newest,
         json_agg(json_build_object('rpc_id', rpc_id, 'name', name, 'count', count) ORDER BY count DESC, rpc_id) AS endpoints
  FROM by_endpoint LEFT JOIN rpcs ON id = rpc_id GROUP BY cause),
page AS (
  SELECT id, chain_id, rpc_id, (SELECT name FROM rpcs WHERE id = rpc_id) AS endpoint, cause, message, count, failed_at
  FROM matching WHERE ($3::text IS NULL OR cause = $3) AND id < $4 ORDER BY id DESC LIMIT $5::bigint + 1),
log AS (SELECT * FROM page ORDER BY id DESC LIMIT $5)
SELECT json_build_object(
  'groups', (SELECT coalesce(json_agg(g ORDER BY count DESC, cause), '[]') FROM (
     SELECT cause, count, first_at, last_at, (SELECT message FROM failures WHERE id = newest), endpoints FROM by_cause) AS g),
  'log', (SELECT coalesce(json_agg(log ORDER BY id DESC), '[]') FROM log),
  'next', (SELECT min(id) FROM log WHERE (SELECT count(*) FROM page) > $5)))";

std::string is_wanted_by_run() {
  return fmt::format(R"(EXISTS (
    SELECT FROM ({}) AS j JOIN stream_containment ON outer_id = j.stream_id
    WHERE (inner_id, j.task) = (d.stream_id, d.task) AND j.blocks && int8range(from_block, to_block, '[]')))",
                     live_jobs_sql);
}

constexpr std::string_view dead_tasks_sql = R"({},
matching AS NOT MATERIALIZED (SELECT * FROM dead_tasks WHERE $1::bigint IS NULL OR chain_id = $1)
SELECT json_build_object('total', (SELECT count(*) FROM matching), 'tasks', coalesce(json_agg(t), '[]')) FROM (
  SELECT id, chain_id, stream_id, (SELECT name FROM streams WHERE id = stream_id) AS stream, task, from_block, to_block,
         attempts, error, requeued, {} AS run_alive, created_at
  FROM matching d ORDER BY id DESC LIMIT $2 OFFSET $3) AS t)";

}  // namespace

std::string history_json(pg::Connection& db, const ActivityScope& scope, std::optional<int64_t> seconds,
                         int64_t points) {
  const std::string sql = fmt::format(history_sql, with_live(), runs_sql);
  return db.query(sql, scope.chain, scope.run, seconds, points).front().text(0);
}

const std::vector<std::string>& ExecutionSearch::sort_keys() {
  static const std::vector<std::string> keys{"started_at", "ended_at", "duration", "worker", "endpoint",
                                             "status",     "blocks",   "events",   "retries"};
  return keys;
}

std::string executions_json(pg::Connection& db, const ActivityScope& scope, const ExecutionSearch& search) {
  // Sorting by length first puts the worker 10 after the worker 9.
  const std::string key =
      search.sort == "worker" ? "(length(worker), worker)" : pg::quote_identifier(search.sort);
  const std::string sql = fmt::format(executions_sql, with_live(), key, search.descending ? "DESC" : "ASC");
  return db
      .query(sql, scope.chain, scope.run, search.status, search.page.limit, search.page.offset,
             search.of_current_runs)
      .front()
      .text(0);
}

std::string failures_json(pg::Connection& db, const ActivityScope& scope, const FailureSearch& search) {
  return db
      .query(failures_sql, scope.chain, scope.run, search.cause, search.before_id, search.limit,
             search.rpc_id)
      .front()
      .text(0);
}

std::string dead_tasks_json(pg::Connection& db, std::optional<ChainId> chain, Page page) {
  return db
      .query(fmt::format(dead_tasks_sql, with_live(), is_wanted_by_run()), chain, page.limit, page.offset)
      .front()
      .text(0);
}

Requeued requeue_dead_tasks(pg::Connection& db, std::optional<ChainId> chain,
                            const std::optional<std::vector<int64_t>>& ids) {
  const pg::Result marked = db.query(fmt::format(R"({},
      marked AS (UPDATE dead_tasks SET requeued = true
                 WHERE ($1::bigint IS NULL OR chain_id = $1) AND ($2::bigint[] IS NULL OR id = ANY ($2)) RETURNING *)
      SELECT count(*), count(*) FILTER (WHERE NOT {}) FROM marked d)",
                                                 with_live(), is_wanted_by_run()),
                                     chain, ids);
  return {marked.front().integer(0), marked.front().integer(1)};
}

}  // namespace ethidx::query
