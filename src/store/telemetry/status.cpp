#include "ethidx/store/telemetry/status.hpp"

namespace ethidx::store {

std::string_view projections_json() {
  return R"((SELECT coalesce(json_agg(p ORDER BY name), '[]') FROM (
    SELECT name, state, reason, rebuilding, applied_block, lag_blocks,
           (SELECT coalesce(json_agg(c ORDER BY stream), '[]') FROM (
              SELECT streams.name AS stream, seqno, unit FROM cursors JOIN streams ON id = stream_id
              WHERE projection = s.name) AS c) AS cursors
    FROM projection_status s WHERE s.chain_id = chains.chain_id) AS p))";
}

std::string status_json(pg::Connection& db, const std::vector<ChainId>& chain_ids) {
  return db
      .query(R"(
WITH sets AS (
  SELECT s.stream_id AS id, s.task, kind, blocks FROM stream_tasks s,
    LATERAL (VALUES (s.wanted - s.suspect)) AS w (sound),
    LATERAL (SELECT coalesce(range_agg(blocks), '{}') * sound AS checked,
                    coalesce(range_agg(blocks) FILTER (WHERE verification >= 'bloom'), '{}') * sound AS bloom,
                    coalesce(range_agg(blocks) FILTER (WHERE verification = 'receipts'), '{}') * sound AS receipts,
                    coalesce(range_agg(blocks) FILTER (WHERE confirmed), '{}') * sound AS confirmed
             FROM stream_coverage WHERE stream_id = s.stream_id AND task = s.task) AS at_least,
    LATERAL (VALUES ('wanted', s.wanted), ('covered', checked), ('gaps', s.wanted - checked),
                    ('checked', checked - bloom), ('bloom', bloom - receipts), ('receipts', receipts),
                    ('confirmed', confirmed - receipts), ('unconfirmed', checked - confirmed - receipts)) AS named (kind, blocks)
  WHERE s.chain_id = ANY ($1)),
measured AS (
  SELECT id, task, kind, coalesce(sum(upper(part) - lower(part)), 0) AS blocks,
         coalesce(json_agg(json_build_object('from_block', lower(part), 'to_block', upper(part) - 1) ORDER BY part)
                    FILTER (WHERE part IS NOT NULL), '[]') AS ranges
  FROM sets LEFT JOIN LATERAL unnest(blocks) AS part ON true GROUP BY id, task, kind),
described AS (
  SELECT id, task, json_object_agg(kind, ranges) AS ranges, json_object_agg(kind, blocks) AS blocks
  FROM measured GROUP BY id, task)
SELECT json_build_object('schema', current_schema, 'chains', coalesce(json_agg(c ORDER BY chain_id), '[]')) FROM (
  SELECT chain_id, name, kind, head_block, finalized_block,
    (SELECT json_build_object('state', CASE WHEN is_gone THEN 'stopped' ELSE follow_state END,
                              'reason', CASE WHEN is_gone THEN 'it has not been heard from' ELSE follow_reason END,
                              'target_block', target_block, 'seen_at', followed_at)
     FROM (SELECT follow_state IN ('following', 'stalled') AND NOT follower_is_alive(chains) AS is_gone) AS f
     WHERE follow_state IS NOT NULL) AS follower,
    (SELECT coalesce(json_agg(s ORDER BY name, task), '[]') FROM (
       SELECT id, name, task, blocks -> 'wanted' AS wanted_blocks, blocks -> 'covered' AS covered_blocks,
              ranges -> 'wanted' AS wanted, ranges -> 'covered' AS coverage, ranges -> 'gaps' AS gaps,
              json_build_object('checked', blocks -> 'checked', 'bloom', blocks -> 'bloom',
                                'receipts', blocks -> 'receipts') AS verification,
              json_build_object('proved', blocks -> 'receipts', 'confirmed', blocks -> 'confirmed',
                                'unconfirmed', blocks -> 'unconfirmed') AS trust,
              CASE WHEN factory_id IS NOT NULL
                   THEN (SELECT count(*) FROM factory_children c WHERE c.factory_id = streams.factory_id) END AS children
       FROM streams JOIN described USING (id) WHERE chain_id = chains.chain_id) AS s) AS streams,
    )" + std::string(projections_json()) +
                 R"( AS projections,
    (SELECT coalesce(json_agg(d ORDER BY stream, from_block), '[]') FROM (
       SELECT name AS stream, task, from_block, to_block, attempts, error, created_at
       FROM dead_tasks t JOIN streams ON streams.id = stream_id WHERE t.chain_id = chains.chain_id) AS d) AS dead_tasks,
    (SELECT coalesce(json_agg(json_build_object('name', w.name, 'threads', threads) ORDER BY w.name), '[]')
     FROM live_worker_processes w WHERE w.chain_id = chains.chain_id) AS worker_processes,
    (SELECT coalesce(json_agg(e ORDER BY id), '[]') FROM (
       SELECT id, name, url, active, state, state_reason, last_block, earliest_block, max_range, max_results, max_batch,
              round(max_rate::numeric, 1) AS max_rate, calls, blocks, errors, lies, round(latency_ms) AS latency_ms,
              last_error, updated_at
       FROM rpcs WHERE chain_id = chains.chain_id AND NOT removed) AS e) AS endpoints
  FROM chains WHERE chain_id = ANY ($1)) AS c)",
             chain_ids)
      .front()
      .text(0);
}

}  // namespace ethidx::store
