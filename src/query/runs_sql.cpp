#include "runs_sql.hpp"

#include "ethidx/store/telemetry/metrics.hpp"

namespace ethidx::query {

const std::string& with_live() {
  static const std::string clause = fmt::format("WITH live AS MATERIALIZED ({})", store::live_runs());
  return clause;
}

// A killed run stays `running` in its row until the next one starts.
const std::string_view runs_sql = R"(
  SELECT id, chain_id, CASE WHEN killed THEN 'failed' ELSE status END AS status, blocks, events,
         failed_workers + CASE WHEN killed THEN (SELECT count(*) FROM consumer_metrics
                                                 WHERE run_id = system_metrics.id AND status = 'processing') ELSE 0 END AS failed_workers,
         round(blocks_per_second::numeric, 2) AS blocks_per_second, started_at,
         CASE WHEN killed THEN started_at + duration ELSE ended_at END AS ended_at,
         round(extract(epoch FROM duration), 3) AS duration_seconds
  FROM system_metrics, LATERAL (SELECT status = 'running' AND id NOT IN (SELECT id FROM live) AS killed) AS k)";

// A run also fetches the suspect blocks of any stream.
const std::string_view live_jobs_sql = R"(
  SELECT run_id, stream_id, task, blocks, verification FROM run_jobs WHERE run_id IN (SELECT id FROM live)
  UNION ALL
  SELECT live.id, stream_id, task, s.blocks, 'checked' FROM suspect_ranges s JOIN live USING (chain_id) WHERE plans)";

}  // namespace ethidx::query
