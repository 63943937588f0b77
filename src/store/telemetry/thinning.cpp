#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/telemetry/metrics.hpp"

namespace ethidx::store {
namespace {

// Each step divides the next, and is merged once all of it is that old. The newest runs keep at least thirty
// steps, so that the chart of a short one keeps its shape.
constexpr std::string_view thin_samples = R"(
WITH tiers (step, age) AS (
  VALUES (10, interval '10 min'), (60, '2 h'), (600, '1 day'), (3600, '7 days'), (86400, '60 days')),
newest AS (SELECT id, duration FROM system_metrics WHERE chain_id = {0} ORDER BY id DESC LIMIT 20),
due AS (
  SELECT s.id, max(step) AS step FROM run_samples s JOIN tiers ON step > step_seconds LEFT JOIN newest ON newest.id = run_id
  WHERE chain_id = {0} AND sampled_at < date_bin(step * interval '1 s', now() - age, 'epoch')
    AND (newest.id IS NULL OR 30 * step * interval '1 s' <= duration)
  GROUP BY s.id),
old AS (DELETE FROM run_samples s USING due WHERE s.id = due.id RETURNING s.*, due.step)
INSERT INTO run_samples (chain_id, run_id, sampled_at, step_seconds, seconds, blocks, events, calls, errors,
                         timed_calls, latency_total_ms)
SELECT {0}, run_id, date_bin(step * interval '1 s', sampled_at, 'epoch'), step, sum(seconds), sum(blocks), sum(events),
       sum(calls), sum(errors), sum(timed_calls), sum(latency_total_ms)
FROM old GROUP BY 2, 3, 4)";

// A merged row keeps the id of its newest failure, and with it its place in the log. The arrays are unnested
// in a select list, since a join would copy a whole one for each of its elements.
constexpr std::string_view thin_failures = R"(
WITH groups AS (
  SELECT array_agg(id) AS ids, max(id) AS newest, sum(count) AS count, min(first_at) AS first_at FROM failures
  WHERE chain_id = {0} AND id <= (SELECT id FROM failures WHERE chain_id = {0} ORDER BY id DESC OFFSET 1000 LIMIT 1)
  GROUP BY rpc_id, cause, date_trunc(CASE WHEN failed_at > now() - interval '7 days' THEN 'day' ELSE 'month' END, failed_at)
  HAVING count(*) > 1),
merged AS (UPDATE failures SET count = groups.count, first_at = groups.first_at FROM groups WHERE id = newest)
DELETE FROM failures USING (SELECT newest, unnest(ids) AS old FROM groups) AS g WHERE id = old AND old <> newest)";

// An execution is saved again when its last rows commit, so one that has just ended is left alone.
constexpr std::string_view thin_executions = R"(
WITH old AS (
  SELECT * FROM (SELECT c.* FROM consumer_metrics c JOIN system_metrics s ON s.id = run_id
                 WHERE chain_id = {0} AND c.ended_at IS NOT NULL ORDER BY c.ended_at DESC OFFSET 1000) AS older
  WHERE ended_at < now() - interval '10 min'),
groups AS (
  SELECT run_id, array_agg(execution) AS numbers, max(execution) AS newest, sum(executions) AS executions,
         CASE WHEN min(worker) = max(worker) THEN min(worker) ELSE 'several' END AS worker,
         sum(blocks) AS blocks, sum(events) AS events, sum(retries) AS retries,
         min(started_at) AS started_at, max(ended_at) AS ended_at, sum(duration) AS duration
  FROM old GROUP BY run_id, rpc_id, status HAVING count(*) > 1),
merged AS (
  UPDATE consumer_metrics c
  SET (executions, worker, blocks, events, retries, started_at, ended_at, duration) =
      (g.executions, g.worker, g.blocks, g.events, g.retries, g.started_at, g.ended_at, g.duration)
  FROM groups g WHERE c.run_id = g.run_id AND execution = newest)
DELETE FROM consumer_metrics c USING (SELECT run_id, newest, unnest(numbers) AS number FROM groups) AS g
WHERE c.run_id = g.run_id AND execution = number AND number <> newest)";

}  // namespace

// One script is one transaction, which the lock keeps apart from those of other runs.
void thin_metrics(pg::Connection& db, ChainId chain_id) {
  db.script(fmt::format("SELECT pg_advisory_xact_lock({}); {}; {}; {}",
                        pg::advisory_key(fmt::format("'thinning {}'", chain_id)),
                        fmt::format(thin_samples, chain_id), fmt::format(thin_failures, chain_id),
                        fmt::format(thin_executions, chain_id)));
}

}  // namespace ethidx::store
