#include "ethidx/store/endpoints.hpp"

#include "ethidx/base/secrets.hpp"
#include "ethidx/store/locks.hpp"

namespace ethidx::store {
namespace {

RpcId find_or_add(Connection& db, ChainId chain_id, const EndpointConfig& endpoint) {
  const Result found =
      db.query("SELECT id FROM rpcs JOIN rpc_secrets s ON s.rpc_id = id WHERE chain_id = $1 AND s.url = $2",
               chain_id, endpoint.url);
  if (!found.empty()) return found.front().integer(0);
  return db
      .query(
          R"(WITH added AS (INSERT INTO rpcs (chain_id, name, url, slots) VALUES ($1, $2, $3, $4) RETURNING id)
                INSERT INTO rpc_secrets (rpc_id, url) SELECT id, $5 FROM added RETURNING rpc_id)",
          chain_id, endpoint.name, mask_url(endpoint.url), endpoint.slots, endpoint.url)
      .front()
      .integer(0);
}

RpcId register_endpoint(Connection& db, ChainId chain_id, const EndpointConfig& endpoint,
                        const std::string& file) {
  const RpcId id = find_or_add(db, chain_id, endpoint);
  db.query(
      R"(UPDATE rpcs SET name = $2, slots = $3, rate = $4, listed_in = nullif($5, ''), listed_active = $6,
                active = CASE WHEN listed_active IS DISTINCT FROM $6 THEN $6 ELSE active END, updated_at = now()
              WHERE id = $1)",
      id, endpoint.name, endpoint.slots, endpoint.calls_per_second, file, endpoint.active);
  db.query("UPDATE rpc_secrets SET headers = $2 WHERE rpc_id = $1", id, endpoint.headers);
  return id;
}

}  // namespace

std::vector<RpcId> register_endpoints(Connection& db, ChainId chain_id,
                                      const std::vector<EndpointList>& lists) {
  db.script(fmt::format("SELECT pg_advisory_xact_lock({})", advisory_key("'endpoints'")));
  std::vector<RpcId> ids;
  std::vector<std::string> files;
  for (const EndpointList& list : lists) {
    files.push_back(list.file);
    for (const EndpointConfig& endpoint : list.endpoints)
      ids.push_back(register_endpoint(db, chain_id, endpoint, list.file));
  }
  db.query(R"(UPDATE rpcs SET active = false, listed_active = NULL, listed_in = NULL, state = 'off',
                state_reason = 'no longer listed', updated_at = now()
              WHERE chain_id = $1 AND listed_in = ANY ($2) AND id <> ALL ($3))",
           chain_id, files, ids);
  return ids;
}

std::vector<RpcId> active_endpoint_ids(Connection& db, ChainId chain_id) {
  std::vector<RpcId> ids;
  for (const Row& row : db.query("SELECT id FROM rpcs WHERE chain_id = $1 AND active ORDER BY 1", chain_id)) {
    ids.push_back(row.integer(0));
  }
  return ids;
}

std::vector<StoredEndpoint> load_endpoints(Connection& db, const std::vector<RpcId>& ids) {
  std::vector<StoredEndpoint> endpoints;
  for (const Row& row : db.query(R"(
      SELECT id, name, s.url, array_to_string(headers, E'\n'), active, slots, rate,
             max_range, max_results, max_batch, max_filter_size, max_rate,
             CASE WHEN state = 'quarantined' AND quarantined_at > now() - interval '1 day' THEN state_reason END
      FROM rpcs JOIN rpc_secrets s ON s.rpc_id = id WHERE id = ANY ($1) ORDER BY id)",
                                 ids)) {
    const EndpointConfig config{
        row.text(1),         row.text(2), row.lines(3), row.boolean(4), static_cast<int>(row.integer(5)),
        row.optional_real(6)};
    const Limits limits{row.optional_integer(7), row.optional_integer(8), row.optional_integer(9),
                        row.optional_integer(10), row.optional_real(11)};
    endpoints.push_back({row.integer(0), config, limits, row.optional_text(12)});
  }
  return endpoints;
}

void save_endpoint_report(Connection& db, const EndpointReport& report) {
  const Limits& limits = report.limits;
  db.query(
      R"(UPDATE rpcs SET state = $2, state_reason = nullif($3, ''), last_block = coalesce($4, last_block),
                earliest_block = coalesce($5, earliest_block), latency_ms = coalesce($6, latency_ms),
                last_error = coalesce(nullif($7, ''), last_error),
                max_range = $8, max_results = $9, max_batch = $10, max_filter_size = $11, max_rate = $12,
                calls = calls + $13, errors = errors + $14, blocks = blocks + $15, lies = lies + $16,
                quarantined_at = CASE WHEN $16 > 0 THEN now() ELSE quarantined_at END,
                doubted_up_to = greatest(doubted_up_to, $17), updated_at = now()
              WHERE id = $1)",
      report.id, to_string(report.state), report.reason, report.head, report.earliest, report.latency_ms,
      report.last_error, limits.range, limits.results, limits.batch, limits.filter_size,
      limits.calls_per_second, report.usage.calls, report.usage.errors, report.usage.blocks,
      report.usage.lies,
      report.doubted_up_to ? std::optional(to_string(*report.doubted_up_to)) : std::nullopt);
}

}  // namespace ethidx::store
