#include "routes.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/store/telemetry/metrics.hpp"

namespace ethidx::api {

std::optional<ChainId> Call::chain() const {
  const auto name = parameters.text("chain");
  if (!name) return std::nullopt;
  const pg::Result found =
      db.query("SELECT chain_id FROM chains WHERE $1 IN (chain_id::text, name) ORDER BY name = $1, 1", *name);
  if (found.empty()) throw Problem(not_found, "the database holds no chain '{}'", printable(*name, 80));
  return found.front().integer(0);
}

std::optional<int64_t> Call::run() const {
  const auto number = parameters.number("run", 1, INT32_MAX);
  if (number && db.query("SELECT FROM system_metrics WHERE id = $1", number).empty())
    throw Problem(not_found, "there is no run {}", *number);
  return number;
}

net::ServerReply json_reply(std::string json, int status) {
  return {status, {{"Content-Type", "application/json"}}, std::move(json)};
}

std::string json_string(std::string_view text) {
  std::string clean;
  append_clean_utf8(clean, text);
  std::string json;
  append_json_string(json, clean);
  return json;
}

const std::string& with_live() {
  static const std::string clause = fmt::format("WITH live AS MATERIALIZED ({})", store::live_runs());
  return clause;
}

// A killed run stays `running` in its row until the next one starts.
const std::string_view runs_sql = R"(
  SELECT id, chain_id, CASE WHEN killed THEN 'failed' ELSE status END AS status, blocks, events, failed_workers,
         round(blocks_per_second::numeric, 2) AS blocks_per_second, started_at,
         CASE WHEN killed THEN started_at + duration ELSE ended_at END AS ended_at,
         round(extract(epoch FROM duration), 3) AS duration_seconds
  FROM system_metrics, LATERAL (SELECT status = 'running' AND id NOT IN (SELECT id FROM live) AS killed) AS k)";

// A process renews `updated_at` every three seconds for the endpoints in its pool.
const std::string_view endpoints_sql = R"(
  SELECT id, chain_id, name, url, active,
         CASE WHEN added THEN 'api' WHEN listed_in <> 'built-in' THEN 'file' ELSE 'flag' END AS origin,
         shown AS state, CASE WHEN shown = state THEN state_reason END AS state_reason,
         slots, rate, last_block, earliest_block, round(latency_ms::numeric, 1) AS latency_ms,
         calls, blocks, errors, lies,
         round(blocks / greatest(sum(blocks) OVER (PARTITION BY chain_id), 1), 4) AS share,
         coalesce(workers, 0) AS workers, last_error,
         json_build_object('range', max_range, 'results', max_results, 'batch', max_batch,
                           'filter_size', max_filter_size, 'rate', round(max_rate::numeric, 1)) AS limits,
         quarantined_at, updated_at
  FROM rpcs
  LEFT JOIN (SELECT rpc_id AS id, count(*) AS workers FROM consumer_metrics
             WHERE status = 'processing' AND run_id IN (SELECT id FROM live) GROUP BY 1) AS busy USING (id),
  LATERAL (SELECT CASE WHEN NOT active THEN 'off'
                       WHEN state = 'quarantined' AND quarantined_at > now() - interval '1 day' THEN state
                       WHEN updated_at < now() - interval '10 s' THEN 'unused'
                       ELSE coalesce(nullif(state, 'off'), 'probing') END AS shown) AS s
  WHERE NOT removed)";

}  // namespace ethidx::api
