#include "ethidx/store/coverage.hpp"

#include "ethidx/store/locks.hpp"

namespace ethidx::store {
namespace {

/// Of a row of stream_id, from_block, to_block, task and verification.
CoveredRange range_in(const Row& row, BlockRange within) {
  return {row.integer(0), within.within({row.integer(1), row.integer(2)}),
          parse_task_code(row.view(3)).value(), parse_verification(row.view(4)).value()};
}

}  // namespace

RangeSet covered_blocks(Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks,
                        Verification least) {
  // A stream's rows do not overlap, so its key finds them, and in a third of the time that `stream_coverage`
  // takes.
  const Result rows = db.query(R"(
      SELECT from_block, to_block FROM stream_containment, LATERAL (
        SELECT from_block, to_block FROM coverage
        WHERE stream_id = outer_id AND task = $2 AND to_block >= $3 AND verification >= $5
          AND from_block BETWEEN coalesce((SELECT max(from_block) FROM coverage
                                           WHERE stream_id = outer_id AND task = $2 AND from_block <= $3), $3) AND $4
        ORDER BY from_block) AS own
      WHERE inner_id = $1)",
                               stream_id, to_string(task), blocks.from, blocks.to, to_string(least));
  std::vector<BlockRange> covered;
  for (const Row& row : rows) covered.push_back(blocks.within({row.integer(0), row.integer(1)}));
  return RangeSet(std::move(covered));
}

RangeSet uncovered_blocks(Connection& db, StreamId stream_id, TaskCode task, RangeSet blocks,
                          Verification least) {
  if (!blocks.empty()) blocks.remove(covered_blocks(db, stream_id, task, blocks.span(), least));
  return blocks;
}

std::vector<CoveredRange> coverage_within(Connection& db, ChainId chain_id, TaskCode task,
                                          BlockRange blocks) {
  std::vector<CoveredRange> ranges;
  for (const Row& row : db.query(R"(SELECT stream_id, from_block, to_block, task, verification FROM coverage
                                    WHERE chain_id = $1 AND task = $2
                                      AND int8range(from_block, to_block, '[]') && int8range($3, $4, '[]'))",
                                 chain_id, to_string(task), blocks.from, blocks.to)) {
    ranges.push_back(range_in(row, blocks));
  }
  return ranges;
}

void set_coverage(Connection& db, const Stream& stream, TaskCode task, BlockRange blocks,
                  const Provenance& provenance) {
  const auto insert = [&](BlockRange range, const Provenance& source, const Argument& merged_from) {
    if (range.empty()) return;
    db.query(
        R"(INSERT INTO coverage
             (chain_id, stream_id, task, from_block, to_block, verification, rpc_id, confirmed, merged_from)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9))",
        stream.chain_id, stream.id, to_string(task), range.from, range.to, to_string(source.level),
        source.rpc_id, source.confirmed, merged_from);
  };
  BlockRange joined = blocks;
  for (const Row& row : db.query(R"(DELETE FROM coverage WHERE stream_id = $1 AND task = $2
                                      AND int8range(from_block, to_block, '[]') && int8range($3, $4, '[]')
                                    RETURNING from_block, to_block, verification, rpc_id, confirmed, merged_from)",
                                 stream.id, to_string(task), blocks.from - 1, blocks.to + 1)) {
    const BlockRange old{row.integer(0), row.integer(1)};
    const Provenance source{parse_verification(row.view(2)).value(), row.optional_integer(3), row.boolean(4)};
    if (source == provenance && row.is_null(5)) {
      joined = {std::min(joined.from, old.from), std::max(joined.to, old.to)};
    } else {
      insert(old.within({0, blocks.from - 1}), source, row.optional_text(5));
      insert(old.within({blocks.to + 1, max_block}), source, row.optional_text(5));
    }
  }
  insert(joined, provenance, std::nullopt);
}

std::vector<CoveredRange> remove_coverage(Connection& db, ChainId chain_id, BlockRange blocks,
                                          Verification up_to) {
  std::vector<CoveredRange> removed;
  for (const Row& row : db.query(R"(
      WITH old AS (DELETE FROM coverage WHERE chain_id = $1 AND verification <= $4
                     AND int8range(from_block, to_block, '[]') && int8range($2, $3, '[]') RETURNING *),
      kept AS (INSERT INTO coverage
                 (chain_id, stream_id, task, from_block, to_block, verification, rpc_id, confirmed, merged_from)
               SELECT chain_id, stream_id, task, lower(rest), upper(rest) - 1, verification, rpc_id, confirmed,
                      merged_from
               FROM old, unnest(int8multirange(int8range(from_block, to_block, '[]'))
                                - int8multirange(int8range($2, $3, '[]'))) AS rest)
      SELECT stream_id, from_block, to_block, task, verification FROM old)",
                                 chain_id, blocks.from, blocks.to, to_string(up_to))) {
    removed.push_back(range_in(row, blocks));
  }
  return removed;
}

bool has_doubted_coverage(Connection& db, ChainId chain_id) {
  return !db.query("SELECT FROM rpcs WHERE chain_id = $1 AND doubted_up_to IS NOT NULL", chain_id).empty();
}

std::vector<CoveredRange> withdraw_doubted_coverage(Connection& db, ChainId chain_id) {
  std::vector<CoveredRange> withdrawn;
  if (!has_doubted_coverage(db, chain_id)) return withdrawn;
  lock_chain_alone(db, chain_id);
  for (const Row& row : db.query(R"(
      WITH liars AS (SELECT id, doubted_up_to FROM rpcs WHERE chain_id = $1 AND doubted_up_to IS NOT NULL FOR NO KEY UPDATE),
      cleared AS (UPDATE rpcs SET doubted_up_to = NULL WHERE id IN (SELECT id FROM liars))
      DELETE FROM coverage USING liars
      WHERE (rpc_id = liars.id OR liars.id = ANY (merged_from))
        AND verification <= doubted_up_to AND NOT (confirmed AND verification = 'receipts')
      RETURNING stream_id, from_block, to_block, task, verification)",
                                 chain_id)) {
    const CoveredRange doubted = withdrawn.emplace_back(range_in(row, all_blocks));
    // Its rows may have replaced those of other streams that were no stronger.
    std::ranges::copy(remove_coverage(db, chain_id, doubted.blocks, doubted.level),
                      std::back_inserter(withdrawn));
  }
  return withdrawn;
}

}  // namespace ethidx::store
