#include "ethidx/store/status.hpp"

namespace ethidx::store {

std::string status_json(Connection& db, const std::vector<ChainId>& chain_ids) {
  return db
      .query(R"(
WITH sets AS (
  SELECT s.id, kind, blocks FROM streams s,
    LATERAL (SELECT coalesce(range_agg(blocks), '{}') * s.wanted AS checked,
                    coalesce(range_agg(blocks) FILTER (WHERE verification >= 'bloom'), '{}') * s.wanted AS bloom,
                    coalesce(range_agg(blocks) FILTER (WHERE verification = 'receipts'), '{}') * s.wanted AS receipts
             FROM stream_coverage WHERE stream_id = s.id AND task = 'events') AS at_least,
    LATERAL (VALUES ('wanted', s.wanted), ('covered', checked), ('gaps', s.wanted - checked),
                    ('checked', checked - bloom), ('bloom', bloom - receipts), ('receipts', receipts)) AS named (kind, blocks)
  WHERE s.chain_id = ANY ($1)),
measured AS (
  SELECT id, kind, coalesce(sum(upper(part) - lower(part)), 0) AS blocks,
         coalesce(json_agg(json_build_object('from_block', lower(part), 'to_block', upper(part) - 1) ORDER BY part)
                    FILTER (WHERE part IS NOT NULL), '[]') AS ranges
  FROM sets LEFT JOIN LATERAL unnest(blocks) AS part ON true GROUP BY id, kind),
described AS (
  SELECT id, json_object_agg(kind, ranges) AS ranges, json_object_agg(kind, blocks) AS blocks FROM measured GROUP BY id)
SELECT json_build_object('schema', current_schema, 'chains', coalesce(json_agg(c ORDER BY chain_id), '[]')) FROM (
  SELECT chain_id, name, kind, head_block, finalized_block,
    (SELECT coalesce(json_agg(s ORDER BY name), '[]') FROM (
       SELECT id, name, 'events' AS task, blocks -> 'wanted' AS wanted_blocks, blocks -> 'covered' AS covered_blocks,
              ranges -> 'wanted' AS wanted, ranges -> 'covered' AS coverage, ranges -> 'gaps' AS gaps,
              json_build_object('checked', blocks -> 'checked', 'bloom', blocks -> 'bloom',
                                'receipts', blocks -> 'receipts') AS verification
       FROM streams JOIN described USING (id) WHERE chain_id = chains.chain_id) AS s) AS streams,
    (SELECT coalesce(json_agg(d ORDER BY stream, from_block), '[]') FROM (
       SELECT name AS stream, task, from_block, to_block, attempts, error, created_at
       FROM dead_tasks t JOIN streams ON streams.id = stream_id WHERE t.chain_id = chains.chain_id) AS d) AS dead_tasks,
    (SELECT coalesce(json_agg(e ORDER BY id), '[]') FROM (
       SELECT id, name, url, active, state, state_reason, last_block, earliest_block, max_range, max_results, max_batch,
              round(max_rate::numeric, 1) AS max_rate, calls, blocks, errors, lies, round(latency_ms) AS latency_ms,
              last_error, updated_at
       FROM rpcs WHERE chain_id = chains.chain_id) AS e) AS endpoints
  FROM chains WHERE chain_id = ANY ($1)) AS c)",
             chain_ids)
      .front()
      .text(0);
}

}  // namespace ethidx::store
