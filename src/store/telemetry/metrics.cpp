#include "ethidx/store/telemetry/metrics.hpp"

#include <boost/json.hpp>
#include "ethidx/base/text.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::store {

RunId begin_run(pg::Connection& db, ChainId chain_id, Role role) {
  db.script(fmt::format(R"(
      WITH running AS MATERIALIZED (SELECT id FROM system_metrics WHERE status = 'running'),
      killed AS (UPDATE system_metrics s SET status = 'failed', ended_at = started_at + duration,
                   failed_workers = failed_workers + (SELECT count(*) FROM consumer_metrics WHERE run_id = s.id AND status = 'processing')
                 WHERE id IN (SELECT id FROM running WHERE pg_try_advisory_xact_lock({})) RETURNING id)
      UPDATE consumer_metrics SET status = 'failed', ended_at = started_at + duration, error = 'its process was killed'
      WHERE status = 'processing' AND run_id IN (SELECT id FROM killed))",
                        pg::advisory_key("'run ' || id")));
  return db
      .query("INSERT INTO system_metrics (chain_id, plans) VALUES ($1, $2) RETURNING id", chain_id,
             role == Role::plans)
      .front()
      .integer(0);
}

std::string run_lock_name(RunId run_id) {
  return fmt::format("run {}", run_id);
}

std::string live_runs() {
  return "SELECT * FROM system_metrics WHERE status = 'running' AND " + pg::is_lock_held("'run ' || id");
}

void save_jobs(pg::Connection& db, RunId run_id, const std::vector<RunJob>& jobs) {
  db.query(
      "DELETE FROM run_jobs USING system_metrics r WHERE r.id = run_id AND (run_id = $1 OR status <> "
      "'running')",
      run_id);
  for (const RunJob& job : jobs) {
    db.defer("INSERT INTO run_jobs VALUES ($1, $2, $3, $4, $5)", run_id, job.stream_id, to_string(job.task),
             multirange(job.blocks), to_string(job.least));
  }
}

void save_run(pg::Connection& db, RunId run_id, const RunTotals& totals, std::string_view status) {
  const double seconds = to_seconds(totals.duration);
  db.query(R"(UPDATE system_metrics SET status = $2, blocks = $3, events = $4, failed_workers = $5,
                blocks_per_second = $6, duration = make_interval(secs => $7),
                ended_at = CASE WHEN $2 <> 'running' THEN now() END
              WHERE id = $1)",
           run_id, status, totals.blocks, totals.events, totals.failed_workers,
           static_cast<double>(totals.blocks) / seconds, seconds);
}

void save_execution(pg::Connection& db, RunId run_id, const Execution& execution) {
  const std::string_view ended_as = execution.error ? "failed" : "completed";
  const Instant now = Clock::now();
  db.query(
      R"(INSERT INTO consumer_metrics AS old (run_id, execution, worker, rpc_id, status, blocks, events, retries,
                                                   error, started_at, duration, ended_at)
              SELECT $1, $2, $3, $4, $5::text, $6, $7, $8, $9, started_at, duration,
                     CASE WHEN $5 <> 'processing' THEN started_at + duration END
              FROM (SELECT clock_timestamp() - make_interval(secs => $10) AS started_at,
                           make_interval(secs => $11) AS duration) AS times
              ON CONFLICT (run_id, execution) DO UPDATE
              SET status = $5, blocks = $6, events = $7, retries = $8, error = $9, duration = excluded.duration,
                  ended_at = CASE WHEN $5 <> 'processing' THEN old.started_at + excluded.duration END)",
      run_id, execution.number, execution.worker, execution.rpc_id,
      execution.ended_at ? ended_as : "processing", execution.blocks, execution.events, execution.retries,
      execution.error, to_seconds(now - execution.started_at),
      to_seconds(execution.ended_at.value_or(now) - execution.started_at));
}

void save_samples(pg::Connection& db, RunId run_id, Duration elapsed,
                  const std::vector<StreamSample>& samples) {
  int64_t blocks = 0;
  int64_t events = 0;
  boost::json::array streams;
  for (const StreamSample& sample : samples) {
    blocks += sample.blocks;
    events += sample.task == TaskCode::events ? sample.rows : 0;
    streams.push_back(boost::json::object{{"stream_id", sample.stream_id},
                                          {"task", to_string(sample.task)},
                                          {"blocks", sample.blocks},
                                          {"rows", sample.rows}});
  }
  // Calls from well before the run began were another command's, and belong in no sample.
  db.query(R"(
      WITH run AS (SELECT chain_id, started_at FROM system_metrics WHERE id = $1),
      taken AS (DELETE FROM unsampled_calls WHERE id IN (
                  SELECT id FROM unsampled_calls WHERE chain_id = (SELECT chain_id FROM run) FOR UPDATE SKIP LOCKED)
                RETURNING *)
      INSERT INTO run_samples (chain_id, run_id, sampled_at, step_seconds, seconds, blocks, events, streams,
                               calls, errors, timed_calls, latency_total_ms)
      SELECT (SELECT chain_id FROM run), $1, now(), 1, $2, $3, $4, $5, coalesce(sum(calls), 0), coalesce(sum(errors), 0),
             coalesce(sum(calls) FILTER (WHERE latency_ms IS NOT NULL), 0), coalesce(sum(calls * latency_ms), 0)
      FROM taken WHERE reported_at > (SELECT started_at FROM run) - interval '15 s')",
           run_id, to_seconds(elapsed), blocks, events, boost::json::serialize(streams));
}

}  // namespace ethidx::store
