#include "ethidx/store/coverage/unconfirmed.hpp"

#include <cryptopp/integer.h>

#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/write/stored_log.hpp"

namespace ethidx::store {
namespace {

/// A query of `columns` from the rows `e` that the stream $1 of the chain $2 has in the ranges $3 to $4. Each
/// range is read by the table's key, and `ending` follows its condition.
std::string rows_by_range(TaskCode task, std::string_view columns, std::string_view ending) {
  return fmt::format(R"(
      SELECT found.* FROM streams s, unnest($3::bigint[], $4::bigint[]) AS part (first, last), LATERAL (
        SELECT {} FROM {} e WHERE e.chain_id = $2 AND e.block_number BETWEEN first AND last AND {} {}) AS found
      WHERE s.id = $1 ORDER BY 1, 2, 3)",
                     columns, to_string(task),
                     task == TaskCode::events ? matches_stream("e", "s") : "s.id = ANY (e.stream_ids)",
                     ending);
}

pg::Result query_ranges(pg::Connection& db, const std::string& sql, const Stream& stream,
                        const std::vector<BlockRange>& ranges) {
  std::vector<BlockNumber> firsts;
  std::vector<BlockNumber> lasts;
  for (const BlockRange range : ranges) {
    firsts.push_back(range.from);
    lasts.push_back(range.to);
  }
  return db.query(sql, stream.id, stream.chain_id, firsts, lasts);
}

constexpr std::string_view origin_columns =
    "block_hash, transaction_hash, floor(extract(epoch FROM block_timestamp))::bigint";

Log log_in(const pg::Row& row) {
  return {{row.integer(0), row.integer(1), row.integer(2)},
          row.hex<Hash32>(3),
          row.hex<Hash32>(4),
          row.integer(5),
          body_in(row, 6)};
}

Transaction transaction_in(const pg::Row& row) {
  Transaction transaction{.block_number = row.integer(0),
                          .index = row.integer(1),
                          .hash = row.hex<Hash32>(4),
                          .block_hash = row.hex<Hash32>(3),
                          .timestamp_s = row.integer(5),
                          .from = row.hex<Address>(6),
                          .input = parse_hex(row.view(9)).value(),
                          .outcome = {.gas_used = row.integer(2)}};
  if (!row.is_null(7)) transaction.to = row.hex<Address>(7);
  CryptoPP::Integer(row.text(8).c_str()).Encode(transaction.value.data(), transaction.value.size());
  if (!row.is_null(10)) transaction.outcome.succeeded = row.integer(10) == 1;
  return transaction;
}

}  // namespace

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

Fetched stored_answer(pg::Connection& db, const Stream& stream, TaskCode task, const RangeSet& blocks) {
  const std::string columns =
      task == TaskCode::events
          ? fmt::format("block_number, transaction_index, log_index, {}, {}", origin_columns, body_columns)
          : fmt::format(
                "block_number, transaction_index, gas_used, {}, from_address, to_address, value, "
                "'0x' || encode(input, 'hex'), status",
                origin_columns);
  Fetched answer;
  for (const pg::Row& row :
       query_ranges(db, rows_by_range(task, columns, "OFFSET 0"), stream, blocks.ranges()))
    task == TaskCode::events ? answer.logs.push_back(log_in(row))
                             : answer.transactions.push_back(transaction_in(row));
  return answer;
}

RangeSet first_blocks_with_rows(pg::Connection& db, const Stream& stream, TaskCode task,
                                const std::vector<BlockRange>& ranges) {
  return ranges_in(query_ranges(
      db, rows_by_range(task, "block_number, block_number AS again, transaction_index", "ORDER BY 1 LIMIT 1"),
      stream, ranges));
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
