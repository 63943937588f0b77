#include "ethidx/store/coverage/unconfirmed.hpp"

namespace ethidx::store {
// A transaction's row does not show which streams within its own would select it, so only that one counts.
std::vector<UnconfirmedBlocks> unconfirmed_blocks(pg::Connection& db, StreamId stream_id, TaskCode task,
                                                  const RangeSet& blocks) {
  std::vector<UnconfirmedBlocks> groups;
  for (const pg::Row& row : db.query(R"(
      WITH owners AS MATERIALIZED (SELECT outer_id AS stream_id FROM stream_containment WHERE inner_id = $1),
      groups AS MATERIALIZED (
        SELECT coalesce(merged_from, array_remove(ARRAY[rpc_id], NULL)) AS sources, verification,
               range_agg(int8range(from_block, to_block, '[]')) * $3 AS blocks
        FROM owners JOIN coverage USING (stream_id)
        WHERE task = $2 AND NOT confirmed AND verification < 'receipts' AND (task = 'events' OR stream_id = $1)
        GROUP BY 1, 2)
      SELECT array_to_string(sources, E'\n'), verification, EXISTS (SELECT FROM rpcs WHERE id = ANY (sources) AND lies > 0),
             lower(part), upper(part) - 1
      FROM groups g, unnest(g.blocks - (
        SELECT coalesce(range_agg(other), '{}') FROM (
          SELECT int8range(from_block, to_block, '[]') FROM owners JOIN coverage USING (stream_id)
          WHERE task = $2 AND (confirmed OR verification = 'receipts')
            AND int8range(from_block, to_block, '[]') && range_merge(g.blocks)
          UNION ALL
          SELECT unnest(r.blocks) FROM owners JOIN suspect_ranges r USING (stream_id) WHERE task = $2) AS o (other))) AS part
      ORDER BY 2 DESC, 1, 4)",
                                     stream_id, to_string(task), multirange(blocks))) {
    UnconfirmedBlocks group{{}, parse_verification(row.view(1)).value(), {}, row.boolean(2)};
    for (const std::string& id : row.lines(0)) group.sources.push_back(std::stoll(id));
    if (groups.empty() || groups.back().sources != group.sources || groups.back().level != group.level)
      groups.push_back(std::move(group));
    groups.back().blocks.add(BlockRange{row.integer(3), row.integer(4)});
  }
  return groups;
}

std::vector<std::pair<StreamId, TaskCode>> neglected_streams(pg::Connection& db, ChainId chain_id) {
  std::vector<std::pair<StreamId, TaskCode>> streams;
  for (const pg::Row& row : db.query(R"(
      WITH liars AS (SELECT array_agg(id) AS ids FROM rpcs WHERE chain_id = $1 AND lies > 0)
      SELECT DISTINCT s.id, task FROM liars, streams s JOIN coverage c ON c.stream_id = s.id
      WHERE s.chain_id = $1 AND (retired OR ids IS NOT NULL) AND NOT confirmed AND verification < 'receipts'
        AND (retired OR coalesce(merged_from, ARRAY[rpc_id]) && ids))",
                                     chain_id))
    streams.emplace_back(row.integer(0), parse_task_code(row.view(1)).value());
  return streams;
}

RangeSet sampled_blocks(pg::Connection& db, StreamId stream_id, TaskCode task) {
  return ranges_in(db.query(R"(SELECT lower(part), upper(part) - 1
                               FROM stream_containment JOIN sampled_ranges ON stream_id = outer_id, unnest(blocks) AS part
                               WHERE inner_id = $1 AND task = $2)",
                            stream_id, to_string(task)));
}

void note_sampled(pg::Connection& db, StreamId stream_id, TaskCode task, const RangeSet& blocks) {
  db.query(R"(INSERT INTO sampled_ranges AS old VALUES ($1, $2, $3)
              ON CONFLICT (stream_id, task) DO UPDATE SET blocks = old.blocks + excluded.blocks)",
           stream_id, to_string(task), multirange(blocks));
}

}  // namespace ethidx::store
