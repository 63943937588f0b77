#include "ethidx/query/endpoints.hpp"

#include "runs_sql.hpp"

namespace ethidx::query {
namespace {

// A process renews `updated_at` every three seconds for the endpoints in its pool.
constexpr const char* endpoints_sql = R"(
  SELECT id, chain_id, name, url, active,
         CASE WHEN added THEN 'api' WHEN listed_in <> 'built-in' THEN 'file' ELSE 'flag' END,
         CASE WHEN NOT active THEN 'off'
              WHEN state = 'quarantined' AND quarantined_at > now() - interval '1 day' THEN state
              WHEN updated_at < now() - interval '10 s' THEN 'unused'
              ELSE coalesce(nullif(state, 'off'), 'probing') END,
         state, state_reason, slots, rate, last_block, earliest_block, round(latency_ms::numeric, 1),
         calls, blocks, errors, lies, round(blocks / greatest(sum(blocks) OVER (PARTITION BY chain_id), 1), 4),
         coalesce(workers, 0), last_error,
         max_range, max_results, max_batch, max_filter_size, round(max_rate::numeric, 1),
         to_json(quarantined_at) #>> '{}', to_json(updated_at) #>> '{}', daily_calls,
         to_json(faulty_since) #>> '{}', extract(epoch FROM now() - faulty_since)
  FROM rpcs
  LEFT JOIN (SELECT rpc_id AS id, count(*) AS workers FROM consumer_metrics
             WHERE status = 'processing' AND run_id IN (SELECT id FROM live) GROUP BY 1) AS busy USING (id)
  WHERE NOT removed AND ($1::bigint IS NULL OR chain_id = $1) ORDER BY id)";

EndpointStatus endpoint_in(const pg::Row& row) {
  const bool is_current = row.view(6) == row.view(7);
  return {.id = row.integer(0),
          .chain_id = row.integer(1),
          .name = row.text(2),
          .url = row.text(3),
          .active = row.boolean(4),
          .origin = row.text(5),
          .state = row.text(6),
          .last_state = row.optional_text(7),
          .last_reason = row.optional_text(8),
          .slots = row.integer(9),
          .rate = row.optional_real(10),
          .daily_calls = row.optional_integer(28),
          .last_block = row.optional_integer(11),
          .earliest_block = row.optional_integer(12),
          .latency_ms = row.optional_real(13),
          .calls = row.integer(14),
          .blocks = row.integer(15),
          .errors = row.integer(16),
          .lies = row.integer(17),
          .share = row.optional_real(18).value_or(0),
          .workers = row.integer(19),
          .last_error = row.optional_text(20),
          .limits = {.range = row.optional_integer(21),
                     .results = row.optional_integer(22),
                     .batch = row.optional_integer(23),
                     .filter_size = row.optional_integer(24),
                     .rate = row.optional_real(25)},
          .quarantined_at = row.optional_text(26),
          .updated_at = row.optional_text(27),
          .faulty_since = is_current ? row.optional_text(29) : std::nullopt,
          .faulty_seconds = is_current ? row.optional_real(30).value_or(0) : 0};
}

}  // namespace

std::vector<EndpointStatus> read_endpoints(pg::Connection& db, std::optional<ChainId> chain) {
  std::vector<EndpointStatus> endpoints;
  std::ranges::transform(db.query(with_live() + endpoints_sql, chain), std::back_inserter(endpoints),
                         endpoint_in);
  return endpoints;
}

int64_t count_added_endpoints(pg::Connection& db, ChainId chain_id) {
  return db.query("SELECT count(*) FROM rpcs WHERE chain_id = $1 AND added AND NOT removed", chain_id)
      .front()
      .integer(0);
}

}  // namespace ethidx::query
