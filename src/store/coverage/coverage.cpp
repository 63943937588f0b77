#include "ethidx/store/coverage/coverage.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::store {
namespace {

/// Of a row of stream_id, from_block, to_block, task and verification.
CoveredRange range_in(const pg::Row& row, BlockRange within) {
  return {row.integer(0), within.within({row.integer(1), row.integer(2)}),
          parse_task_code(row.view(3)).value(), parse_verification(row.view(4)).value()};
}

void replace_coverage(pg::Connection& db, const Stream& stream, TaskCode task, BlockRange blocks,
                      const Provenance& provenance, const pg::Argument& several_sources) {
  const auto insert = [&](BlockRange range, const Provenance& source, const pg::Argument& merged_from) {
    if (range.empty()) return;
    db.defer(
        R"(INSERT INTO coverage
             (chain_id, stream_id, task, from_block, to_block, verification, rpc_id, confirmed, merged_from)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9))",
        stream.chain_id, stream.id, to_string(task), range.from, range.to, to_string(source.level),
        source.rpc_id, source.confirmed, merged_from);
  };
  BlockRange joined = blocks;
  for (const pg::Row& row : db.prepared(R"(DELETE FROM coverage WHERE stream_id = $1 AND task = $2
                                      AND int8range(from_block, to_block, '[]') && int8range($3, $4, '[]')
                                    RETURNING from_block, to_block, verification, rpc_id, confirmed, merged_from)",
                                        stream.id, to_string(task), blocks.from - 1, blocks.to + 1)) {
    const BlockRange old{row.integer(0), row.integer(1)};
    const Provenance source{parse_verification(row.view(2)).value(), row.optional_integer(3), row.boolean(4)};
    if (source == provenance && row.optional_text(5) == several_sources) {
      joined = {std::min(joined.from, old.from), std::max(joined.to, old.to)};
    } else {
      insert(old.within({0, blocks.from - 1}), source, row.optional_text(5));
      insert(old.within({blocks.to + 1, max_block}), source, row.optional_text(5));
    }
  }
  insert(joined, provenance, several_sources);
}

RangeSet done_blocks(pg::Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks,
                     Verification least, bool counts_removed) {
  // A stream's rows do not overlap, so its key finds them, and in a third of the time that `stream_coverage`
  // takes.
  const pg::Result rows =
      db.prepared(R"(
      SELECT own.*, outer_id FROM stream_containment, LATERAL (
        (SELECT from_block, to_block, false AS is_suspect FROM coverage
         WHERE stream_id = outer_id AND task = $2 AND to_block >= $3 AND verification >= $5
           AND from_block BETWEEN coalesce((SELECT max(from_block) FROM coverage
                                            WHERE stream_id = outer_id AND task = $2 AND from_block <= $3), $3) AND $4
         ORDER BY from_block)
        UNION ALL
        SELECT lower(part), upper(part) - 1, true FROM suspect_ranges, unnest(blocks) AS part
        WHERE stream_id = outer_id AND task = $2) AS own
      WHERE inner_id = $1
      UNION ALL
      SELECT lower(part), upper(part) - 1, false, 0 FROM removed_ranges, unnest(blocks) AS part
      WHERE stream_id = $1 AND task = $2 AND $6)",
                  stream_id, to_string(task), blocks.from, blocks.to, to_string(least), counts_removed);
  std::map<StreamId, std::vector<BlockRange>> stored;
  std::map<StreamId, RangeSet> suspect;
  for (const pg::Row& row : rows) {
    const BlockRange range = blocks.within({row.integer(0), row.integer(1)});
    row.boolean(2) ? suspect[row.integer(3)].add(range) : stored[row.integer(3)].push_back(range);
  }
  RangeSet covered;
  for (auto& [owner, ranges] : stored) {
    RangeSet sound(std::move(ranges));
    sound.remove(suspect[owner]);
    covered.add(sound);
  }
  covered.remove(suspect[stream_id]);
  return covered;
}

}  // namespace

pg::Argument multirange(const RangeSet& blocks) {
  std::vector<std::string> parts;
  for (const BlockRange range : blocks.ranges())
    parts.push_back(fmt::format("[{},{}]", range.from, range.to));
  return "{" + join(parts, ",") + "}";
}

RangeSet ranges_in(const pg::Result& rows) {
  std::vector<BlockRange> ranges;
  for (const pg::Row& row : rows) ranges.push_back({row.integer(0), row.integer(1)});
  return RangeSet(std::move(ranges));
}

RangeSet covered_blocks(pg::Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks,
                        Verification least) {
  return done_blocks(db, stream_id, task, blocks, least, false);
}

RangeSet missing_blocks(pg::Connection& db, StreamId stream_id, TaskCode task, RangeSet blocks,
                        Verification least) {
  if (!blocks.empty()) blocks.remove(done_blocks(db, stream_id, task, blocks.span(), least, true));
  return blocks;
}

BlockNumber final_block(pg::Connection& db, ChainId chain_id) {
  return db.query("SELECT final_block(chains) FROM chains WHERE chain_id = $1", chain_id).front().integer(0);
}

RangeSet uncovered_blocks(pg::Connection& db, StreamId stream_id, TaskCode task, RangeSet blocks,
                          Verification least) {
  if (!blocks.empty()) blocks.remove(covered_blocks(db, stream_id, task, blocks.span(), least));
  return blocks;
}

RangeSet confirmed_blocks(pg::Connection& db, StreamId stream_id, TaskCode task) {
  return ranges_in(db.query(R"(SELECT lower(blocks), upper(blocks) - 1 FROM stream_coverage
                               WHERE stream_id = $1 AND task = $2 AND (confirmed OR verification = 'receipts'))",
                            stream_id, to_string(task)));
}

std::vector<CoveredRange> coverage_within(pg::Connection& db, ChainId chain_id, TaskCode task,
                                          BlockRange blocks) {
  std::vector<CoveredRange> ranges;
  for (const pg::Row& row :
       db.prepared(R"(SELECT stream_id, from_block, to_block, task, verification FROM coverage
                                    WHERE chain_id = $1 AND task = $2
                                      AND int8range(from_block, to_block, '[]') && int8range($3, $4, '[]'))",
                   chain_id, to_string(task), blocks.from, blocks.to)) {
    ranges.push_back(range_in(row, blocks));
  }
  return ranges;
}

void set_coverage(pg::Connection& db, const Stream& stream, TaskCode task, BlockRange blocks,
                  const Provenance& provenance) {
  replace_coverage(db, stream, task, blocks, provenance, std::nullopt);
}

void set_unconfirmed_coverage(pg::Connection& db, const Stream& stream, TaskCode task, BlockRange blocks,
                              Verification level, const std::set<RpcId>& sources) {
  if (sources.size() == 1) return set_coverage(db, stream, task, blocks, {level, *sources.begin()});
  replace_coverage(
      db, stream, task, blocks, {level},
      sources.empty() ? std::nullopt : pg::to_argument(std::vector(sources.begin(), sources.end())));
}

RangeSet remove_coverage(pg::Connection& db, ChainId chain_id, BlockRange blocks,
                         std::optional<std::pair<StreamId, TaskCode>> only) {
  return ranges_in(db.query(R"(
      WITH old AS (DELETE FROM coverage WHERE chain_id = $1 AND ($4::integer IS NULL OR stream_id = $4 AND task = $5)
                     AND int8range(from_block, to_block, '[]') && int8range($2, $3, '[]') RETURNING *),
      kept AS (INSERT INTO coverage
                 (chain_id, stream_id, task, from_block, to_block, verification, rpc_id, confirmed, merged_from)
               SELECT chain_id, stream_id, task, lower(rest), upper(rest) - 1, verification, rpc_id, confirmed,
                      merged_from
               FROM old, unnest(int8multirange(int8range(from_block, to_block, '[]'))
                                - int8multirange(int8range($2, $3, '[]'))) AS rest),
      unsampled AS (UPDATE sampled_ranges SET blocks = blocks - int8multirange(int8range($2, $3, '[]'))
                    WHERE (stream_id, task) IN (SELECT stream_id, task FROM old))
      SELECT greatest(from_block, $2), least(to_block, $3) FROM old)",
                            chain_id, blocks.from, blocks.to,
                            only ? std::optional(only->first) : std::nullopt,
                            only ? to_string(only->second) : ""));
}

}  // namespace ethidx::store
