#include "ethidx/store/catalog/endpoints.hpp"

#include "ethidx/base/process.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/model/refusal.hpp"
#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::store {
namespace {

void lock_endpoints(pg::Connection& db) {
  pg::lock_named(db, "endpoints");
}

std::optional<RpcId> find_endpoint(pg::Connection& db, ChainId chain_id, const std::string& url) {
  const pg::Result found =
      db.query("SELECT id FROM rpcs JOIN rpc_secrets s ON s.rpc_id = id WHERE chain_id = $1 AND s.url = $2",
               chain_id, url);
  return found.empty() ? std::nullopt : found.front().optional_integer(0);
}

/// One that has lied and was removed gets its old row back.
RpcId insert_endpoint(pg::Connection& db, ChainId chain_id, const EndpointConfig& endpoint) {
  return db
      .query(
          R"(WITH old AS (UPDATE rpcs SET removed = false, removed_digest = NULL,
                               (name, active, slots, rate, added, named_on, daily_calls) = ($2, $4, $5, $6, $7, $10, $11)
                             WHERE chain_id = $1 AND lies > 0 AND removed_digest = sha256(convert_to($8, 'UTF8')) RETURNING id),
                new AS (INSERT INTO rpcs (chain_id, name, url, active, slots, rate, added, named_on, daily_calls)
                        SELECT $1, $2, $3, $4, $5, $6, $7, $10, $11 WHERE NOT EXISTS (TABLE old) RETURNING id)
                INSERT INTO rpc_secrets (rpc_id, url, headers) SELECT id, $8, $9 FROM (TABLE old UNION TABLE new) AS rpc
                RETURNING rpc_id)",
          chain_id, endpoint.name, mask_url(endpoint.url), endpoint.active, endpoint.slots,
          endpoint.calls_per_second, endpoint.added, endpoint.url, endpoint.headers, host_name(),
          endpoint.daily_calls)
      .front()
      .integer(0);
}

RpcId register_endpoint(pg::Connection& db, ChainId chain_id, const EndpointConfig& endpoint,
                        const std::string& file) {
  const std::optional<RpcId> known = find_endpoint(db, chain_id, endpoint.url);
  const RpcId id = known ? *known : insert_endpoint(db, chain_id, endpoint);
  db.query(
      R"(UPDATE rpcs SET name = $2, slots = $3, rate = $4, listed_in = nullif($5, ''), listed_active = $6, named_on = $7,
                active = CASE WHEN listed_active IS DISTINCT FROM $6 THEN $6 ELSE active END, daily_calls = $8,
                updated_at = now()
              WHERE id = $1)",
      id, endpoint.name, endpoint.slots, endpoint.calls_per_second, file, endpoint.active, host_name(),
      endpoint.daily_calls);
  db.query("UPDATE rpc_secrets SET headers = $2 WHERE rpc_id = $1", id, endpoint.headers);
  return id;
}

}  // namespace

std::vector<RpcId> register_endpoints(pg::Connection& db, ChainId chain_id,
                                      const std::vector<EndpointList>& lists) {
  lock_endpoints(db);
  std::vector<RpcId> ids;
  std::vector<std::string> files;
  for (const EndpointList& list : lists) {
    files.push_back(list.file);
    for (const EndpointConfig& endpoint : list.endpoints)
      ids.push_back(register_endpoint(db, chain_id, endpoint, list.file));
  }
  db.query(R"(UPDATE rpcs SET active = false, listed_active = NULL, listed_in = NULL, updated_at = now(),
                state = CASE state WHEN 'quarantined' THEN state ELSE 'off' END,
                state_reason = CASE state WHEN 'quarantined' THEN state_reason ELSE 'no longer listed' END
              WHERE chain_id = $1 AND listed_in = ANY ($2) AND id <> ALL ($3))",
           chain_id, files, ids);
  return ids;
}

std::optional<RpcId> add_endpoint(pg::Connection& db, ChainId chain_id, const EndpointConfig& endpoint) {
  lock_endpoints(db);
  if (find_endpoint(db, chain_id, endpoint.url)) return std::nullopt;
  return insert_endpoint(db, chain_id, endpoint);
}

bool switch_endpoint(pg::Connection& db, RpcId id, bool active) {
  return db.query("UPDATE rpcs SET active = $2 WHERE id = $1::bigint AND NOT removed", id, active)
             .affected() > 0;
}

bool remove_endpoint(pg::Connection& db, RpcId id) {
  lock_endpoints(db);
  return db.query(R"(WITH secrets AS (DELETE FROM rpc_secrets WHERE rpc_id = $1::bigint RETURNING url)
                     UPDATE rpcs SET removed = true, active = false, listed_in = NULL,
                       removed_digest = (SELECT sha256(convert_to(url, 'UTF8')) FROM secrets WHERE lies > 0)
                     WHERE id = $1 AND NOT removed)",
                  id)
             .affected() > 0;
}

std::vector<StoredEndpoint> load_endpoints(pg::Connection& db, ChainId chain_id,
                                           const std::vector<RpcId>& ids) {
  std::vector<StoredEndpoint> endpoints;
  for (const pg::Row& row : db.query(R"(
      SELECT id, name, s.url, array_to_string(headers, E'\n'), active, slots, rate, added,
             max_range, max_results, max_batch, max_filter_size, max_rate,
             CASE WHEN state = 'quarantined' AND quarantined_at > now() - interval '1 day' THEN state_reason END, lies,
             quarantined_at > now() - interval '1 day', daily_calls,
             CASE WHEN calls_day = (now() AT TIME ZONE 'UTC')::date THEN calls_that_day ELSE 0 END
      FROM rpcs JOIN rpc_secrets s ON s.rpc_id = id
      WHERE chain_id = $1 AND (id = ANY ($2) OR added OR active AND cardinality($2) = 0)
        AND (id = ANY ($2) OR coalesce(only_on = $3, true))
      ORDER BY id)",
                                     chain_id, ids, host_name())) {
    const EndpointConfig config{row.text(1),
                                row.text(2),
                                row.lines(3),
                                row.boolean(4),
                                static_cast<int>(row.integer(5)),
                                row.optional_real(6),
                                row.boolean(7),
                                row.optional_integer(16)};
    const Limits limits{row.optional_integer(8), row.optional_integer(9), row.optional_integer(10),
                        row.optional_integer(11), row.optional_real(12)};
    endpoints.push_back({row.integer(0), config, limits, row.optional_text(13), row.integer(14),
                         row.boolean(15), row.integer(17)});
  }
  return endpoints;
}

std::optional<ChainId> chain_with_added_endpoints(pg::Connection& db, const std::vector<std::string>& urls) {
  const pg::Result found = db.query(R"(
      SELECT DISTINCT chain_id FROM rpcs JOIN rpc_secrets s ON s.rpc_id = id
      WHERE s.url = ANY ($1) AND chain_id IN (SELECT chain_id FROM rpcs WHERE added AND active))",
                                    urls);
  return found.size() == 1 ? found.front().optional_integer(0) : std::nullopt;
}

int64_t count_lies(pg::Connection& db, RpcId id) {
  return db.prepared("SELECT lies FROM rpcs WHERE id = $1", id).front().integer(0);
}

void touch_endpoints(pg::Connection& db, const std::vector<RpcId>& ids) {
  db.query(R"(UPDATE rpcs SET updated_at = now()
              WHERE id IN (SELECT id FROM rpcs WHERE id = ANY ($1) FOR NO KEY UPDATE SKIP LOCKED))",
           ids);
}

void save_endpoint_report(pg::Connection& db, const EndpointReport& report) {
  std::vector<std::string_view> causes;
  std::vector<std::string_view> messages;
  std::vector<int64_t> counts;
  for (const auto& [failure, count] : report.usage.failures) {
    causes.push_back(to_string(failure.first));
    messages.push_back(failure.second);
    counts.push_back(count);
  }
  const Limits& limits = report.limits;
  // Only a lie is worth a wait for the disk. On a busy one, a wait for each endpoint would hold up a switch.
  db.query(R"(
      WITH rpc AS (
        UPDATE rpcs SET state = CASE WHEN lies > $21 AND state = 'quarantined' THEN state ELSE $2 END,
          state_reason = CASE WHEN lies > $21 AND state = 'quarantined' THEN state_reason ELSE nullif($3, '') END,
          faulty_since = CASE WHEN $2 IN ('resting', 'set aside', 'quarantined') THEN coalesce(faulty_since, now()) END,
          last_block = coalesce($4, last_block),
          earliest_block = coalesce($5, earliest_block), latency_ms = coalesce($6, latency_ms),
          last_error = coalesce(nullif($7, ''), last_error),
          max_range = $8, max_results = $9, max_batch = $10, max_filter_size = $11, max_rate = $12,
          calls = calls + $13, errors = errors + $14, blocks = blocks + $15, lies = lies + $16,
          calls_that_day = $13 + CASE WHEN calls_day = (now() AT TIME ZONE 'UTC')::date THEN calls_that_day ELSE 0 END,
          calls_day = (now() AT TIME ZONE 'UTC')::date,
          quarantined_at = CASE WHEN $16 > 0 THEN now() ELSE quarantined_at END,
          doubted_up_to = greatest(doubted_up_to, $17::verification_level), updated_at = now()
        WHERE id = $1
        RETURNING chain_id, CASE WHEN $17::verification_level IS NULL THEN set_config('synchronous_commit', 'off', true) END),
      calls AS (INSERT INTO unsampled_calls (chain_id, calls, errors, latency_ms)
                SELECT chain_id, $13, $14, $6 FROM rpc WHERE $13 + $14 > 0)
      INSERT INTO failures (chain_id, rpc_id, cause, message, count)
      SELECT chain_id, $1, failure.* FROM rpc, unnest($18::text[], $19::text[], $20::bigint[]) AS failure)",
           report.id, to_string(report.state), report.reason, report.head, report.earliest, report.latency_ms,
           report.last_error, limits.range, limits.results, limits.batch, limits.filter_size,
           limits.calls_per_second, report.usage.calls, report.usage.errors, report.usage.blocks,
           report.usage.lies,
           report.doubted_up_to ? std::optional(to_string(*report.doubted_up_to)) : std::nullopt, causes,
           messages, counts, report.known_lies);
}

}  // namespace ethidx::store
