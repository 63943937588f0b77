#include "chosen_rows.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/store/write/chunk.hpp"

namespace ethidx::datasets {
namespace {

// The statements below take $1 a chain, $2 and $3 a range of blocks, $4 the writing stream, $5 its level and
// $6 its task. `t` is a stored row, and `i` an incoming one.

constexpr std::string_view in_range = "t.chain_id = $1 AND t.block_number BETWEEN $2 AND $3";

/// A name gets `row` before it, and an expression has it put in.
std::string of_row(std::string_view row, const std::vector<std::string>& columns) {
  std::vector<std::string> spelled;
  spelled.reserve(columns.size());
  for (const std::string& column : columns) {
    spelled.push_back(column.find('{') == std::string::npos ? fmt::format("{}.{}", row, column)
                                                            : fmt::format(fmt::runtime(column), row));
  }
  return join(spelled, ", ");
}

std::string same_place(const ChosenTable& table) {
  return fmt::format("(i.block_number, {}) = (t.block_number, {})", of_row("i", table.key),
                     of_row("t", table.key));
}

std::string covered_more_strongly(std::string_view streams) {
  return fmt::format(R"(EXISTS (SELECT FROM coverage c
                                WHERE c.stream_id = {} AND c.task = $6 AND c.verification > $5
                                  AND t.block_number BETWEEN c.from_block AND c.to_block))",
                     streams);
}

/// A row that did not come again is no longer the choice of the streams that the writer speaks for: those
/// that it contains, unless they know better.
std::string release_sql(const ChosenTable& table) {
  return fmt::format(
      R"(WITH i AS MATERIALIZED (
           SELECT block_number, {4},
                  ARRAY(SELECT chooser FROM unnest(stream_ids) chooser
                        WHERE chooser NOT IN (SELECT inner_id FROM stream_containment WHERE outer_id = $4)
                           OR {2}) AS choosers
           FROM {3} t WHERE {0} AND NOT EXISTS (SELECT FROM incoming_{3} i WHERE {1})
         ), kept AS (
           UPDATE {3} t SET stream_ids = choosers FROM i
           WHERE {0} AND {1} AND cardinality(choosers) > 0 AND choosers <> stream_ids
         )
         DELETE FROM {3} t USING i WHERE {0} AND {1} AND cardinality(choosers) = 0
         RETURNING t.block_number)",
      in_range, same_place(table), covered_more_strongly("chooser"), table.name, join(table.key, ", "));
}

std::string correct_sql(const ChosenTable& table) {
  return fmt::format(R"(UPDATE {0} t SET ({1}) = ({2}) FROM incoming_{0} i
                        WHERE {3} AND {4} AND $4 = ANY (i.stream_ids) AND ({5}) IS DISTINCT FROM ({6}) AND NOT {7}
                        RETURNING t.block_number)",
                     table.name, join(table.columns, ", "), of_row("i", table.columns), in_range,
                     same_place(table), of_row("t", table.compared), of_row("i", table.compared),
                     covered_more_strongly("ANY (t.stream_ids)"));
}

void copy_into(pg::Connection& db, std::string_view name, const ChosenTable& table, std::string_view rows) {
  if (!rows.empty()) db.copy(fmt::format("{} ({}, stream_ids)", name, join(table.columns, ", ")), {&rows, 1});
}

/// Returns the blocks in which rows were removed or changed.
RangeSet merge(pg::Connection& db, const ChosenTable& table, const store::Chunk& chunk, BlockRange blocks,
               std::string_view rows) {
  db.script(fmt::format("CREATE TEMP TABLE IF NOT EXISTS incoming_{0} (LIKE {0})", table.name));
  copy_into(db, "incoming_" + table.name, table, rows);
  // Without statistics the planner takes each side for a few rows, and would compare all pairs.
  db.script("SET LOCAL enable_nestloop = off");
  RangeSet replaced;
  for (const std::string& sql : {release_sql(table), correct_sql(table)}) {
    for (const pg::Row& row : db.query(sql, chunk.stream->chain_id, blocks.from, blocks.to, chunk.stream->id,
                                       to_string(chunk.provenance.level), to_string(chunk.task))) {
      replaced.add(BlockRange{row.integer(0), row.integer(0)});
    }
  }
  db.script(fmt::format(R"(INSERT INTO {0} AS t SELECT * FROM incoming_{0}
                           ON CONFLICT (chain_id, block_number, {1})
                           DO UPDATE SET stream_ids = t.stream_ids || excluded.stream_ids
                           WHERE NOT t.stream_ids @> excluded.stream_ids;
                           TRUNCATE incoming_{0};
                           SET LOCAL enable_nestloop TO DEFAULT)",
                        table.name, join(table.key, ", ")));
  return replaced;
}

int64_t count_chosen(pg::Connection& db, const ChosenTable& table, const Stream& stream,
                     const RangeSet& blocks) {
  const std::string sql =
      fmt::format("SELECT count(*) FROM {} t WHERE {} AND $4 = ANY (stream_ids)", table.name, in_range);
  int64_t count = 0;
  for (const BlockRange range : blocks.ranges())
    count += db.query(sql, stream.chain_id, range.from, range.to, stream.id).front().integer(0);
  return count;
}

}  // namespace

pg::CopyBuffer& ChosenRows::begin_row(const ChosenTable& table) {
  buffer_.begin_row(static_cast<int16_t>(table.columns.size() + 1));
  return buffer_;
}

void ChosenRows::end_row(BlockNumber block) {
  marks_.push_back({buffer_.view().size(), block});
}

int64_t ChosenRows::select(BlockRange blocks, StreamId stream_id, std::string& out) const {
  pg::CopyBuffer last_column;
  last_column.integers(std::array{static_cast<int32_t>(stream_id)});
  const auto first = std::ranges::lower_bound(marks_, blocks.from, {}, &Mark::block);
  const auto last = std::ranges::upper_bound(marks_, blocks.to, {}, &Mark::block);
  for (auto mark = first; mark != last; ++mark) {
    const size_t start = mark == marks_.begin() ? 0 : std::prev(mark)->end;
    out.append(buffer_.view().substr(start, mark->end - start)).append(last_column.view());
  }
  return last - first;
}

std::vector<BlockNumber> ChosenRows::blocks() const {
  std::vector<BlockNumber> blocks(marks_.size());
  std::ranges::transform(marks_, blocks.begin(), &Mark::block);
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
  return blocks;
}

int64_t replace_chosen(pg::Connection& db, const ChosenTable& table, const ChosenRows& rows,
                       store::Replacement& part) {
  const std::string any_stored = fmt::format("SELECT FROM {} t WHERE {} LIMIT 1", table.name, in_range);
  const store::Chunk& chunk = *part.chunk;
  const Stream& stream = *chunk.stream;
  const RangeSet once_stored = part.once_stored(db);
  const int64_t own_before = count_chosen(db, table, stream, once_stored);

  int64_t count = 0;
  RangeSet replaced;
  for (const BlockRange blocks : part.fresh.ranges()) {
    std::string encoded;
    count += rows.select(blocks, stream.id, encoded);
    if (db.query(any_stored, stream.chain_id, blocks.from, blocks.to).empty()) {
      copy_into(db, table.name, table, encoded);
    } else {
      replaced.add(merge(db, table, chunk, blocks, encoded).span());
    }
  }

  for (const store::CoveredRange& other :
       store::coverage_within(db, stream.chain_id, chunk.task, chunk.blocks)) {
    if (other.level == chunk.provenance.level) part.rewrite.contradicted.add(replaced.within({other.blocks}));
  }
  if (replaced.empty() && count_chosen(db, table, stream, once_stored) != own_before) replaced = once_stored;
  if (replaced.empty()) return count;
  if (part.rewrite.repaired.contains(stream.id)) replaced.add(part.rewrite.repaired[stream.id]);
  part.rewrite.repaired[stream.id] = replaced.span();
  return count;
}

void choose_inherited(pg::Connection& db, std::string_view table, const store::Dataset::Sharer& heir,
                      const std::string& condition) {
  for (const BlockRange range : heir.inherited.ranges()) {
    db.query(fmt::format(R"(UPDATE {} SET stream_ids = stream_ids || $4::integer
                            WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3 AND $4 <> ALL (stream_ids) AND {})",
                         table, condition),
             heir.stream.own.chain_id, range.from, range.to, heir.stream.id);
  }
}

void release_chosen(pg::Connection& db, std::string_view table, const store::StreamSelection& stream,
                    BlockRange blocks) {
  db.query(fmt::format(R"(WITH gone AS (DELETE FROM {0} t WHERE {1} AND stream_ids = ARRAY[$4::integer])
                          UPDATE {0} t SET stream_ids = array_remove(stream_ids, $4)
                          WHERE {1} AND $4 = ANY (stream_ids) AND stream_ids <> ARRAY[$4::integer])",
                       table, in_range),
           stream.own.chain_id, blocks.from, blocks.to, stream.id);
}

}  // namespace ethidx::datasets
