#include "event_write.hpp"

#include <unordered_map>
#include "changed_events.hpp"
#include "ethidx/store/catalog/factories.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/changes.hpp"
#include "event_rows.hpp"

namespace ethidx::datasets {
namespace {

/// SQL that is true of a row `e` of a stream that has its block at a level that passes `level_test`.
std::string vouched_for(std::string_view level_test) {
  return fmt::format(R"(EXISTS (SELECT FROM coverage c JOIN streams other ON other.id = c.stream_id
                                WHERE c.chain_id = $2 AND c.task = 'events' AND c.verification {}
                                  AND int8range(c.from_block, c.to_block, '[]') @> e.block_number AND {}))",
                     level_test, store::matches_stream("e", "other"));
}

/// SQL that is true of the rows `e` that a chunk of the stream `own` takes the place of.
std::string replaceable() {
  return fmt::format(R"(own.id = $1 AND e.chain_id = $2 AND e.block_number BETWEEN $3 AND $4 AND {} AND NOT {}
                        AND NOT EXISTS (SELECT FROM streams reused WHERE reused.id = ANY ($6) AND {}))",
                     store::matches_stream("e", "own"), vouched_for("> $5"),
                     store::matches_stream("e", "reused"));
}

/// The columns by which the rows before and after a write are compared, after those of `ChangedEvents`.
enum ComparedColumn { raw_digest = ChangedEvents::column_count, whole_digest, is_on_a_par, was_covered };

std::string compared_columns() {
  // Two endpoints that agree count for as much as a bloom.
  return fmt::format(
      R"({}, hashtextextended(ROW({})::text COLLATE "C", 0), hashtextextended(e::text COLLATE "C", 0),
                        {}, e.block_number <@ $7::int8multirange OR {})",
      ChangedEvents::columns, EventRows::raw_columns("e."),
      vouched_for(
          "IN ($5::verification_level, CASE WHEN c.confirmed AND $5 < 'receipts' THEN c.verification END)"),
      vouched_for("<= $5"));
}

std::unordered_map<int64_t, int64_t> digests_of(const pg::Result& rows) {
  std::unordered_map<int64_t, int64_t> digests;
  for (const pg::Row& row : rows) digests.emplace(row.integer(raw_digest), row.integer(whole_digest));
  return digests;
}

/// Returns whether there were any.
bool delete_rows_of_former_children(pg::Connection& db, const Stream& stream, BlockRange blocks) {
  static const std::string sql = fmt::format(R"(
      DELETE FROM events e USING former_children former
      WHERE former.factory_id = $1 AND e.chain_id = $2 AND e.block_number BETWEEN $3 AND $4
        AND e.contract_address = former.address AND NOT {})",
                                             vouched_for("IS NOT NULL"));
  return stream.factory_id &&
         db.query(sql, stream.factory_id, stream.chain_id, blocks.from, blocks.to).affected() > 0;
}

}  // namespace

bool delete_doubted_rows(pg::Connection& db, ChainId chain_id, BlockRange blocks) {
  static const std::string sql = fmt::format(
      "DELETE FROM events e WHERE e.chain_id = $2 AND e.block_number BETWEEN $1 AND $3 AND NOT {}",
      vouched_for("IS NOT NULL"));
  store::lock_blocks(db, chain_id, {blocks});
  if (db.query(sql, blocks.from, chain_id, blocks.to).affected() == 0) return false;
  store::lock_bookkeeping(db, chain_id);
  store::record_change(db, chain_id, "repair", blocks);
  return true;
}

EventWrite::EventWrite(pg::Connection& db, const store::Chunk& chunk, RangeSet fresh, RangeSet suspect)
    : chunk_(&chunk), fresh_(std::move(fresh)), suspect_(std::move(suspect)) {
  static const std::string deleted = fmt::format(
      "DELETE FROM events e USING streams own WHERE {} RETURNING {}", replaceable(), compared_columns());
  for (const BlockRange blocks : fresh_.ranges()) {
    const std::vector<store::CoveredRange> others =
        store::coverage_within(db, chunk.stream->chain_id, chunk.task, blocks);
    for (const store::CoveredRange& other : others) {
      if (other.level > chunk.provenance.level) add_stronger(db, other);
    }
    cleared_.push_back({blocks, !others.empty(), query_own_rows(db, deleted, blocks, {})});
    if (delete_rows_of_former_children(db, *chunk.stream, blocks)) purged_.add(blocks);
  }
}

void EventWrite::add_stronger(pg::Connection& db, const store::CoveredRange& other) {
  const Stream stream = store::load_stream(db, other.stream_id);
  Stronger& stronger = stronger_.emplace_back(Stronger{stream.filter, std::nullopt, other.blocks});
  if (!stream.factory_id) return;
  std::set<Address> addresses;
  std::vector<std::string_view> none;
  store::rows_of<EventRows>(*chunk_).select(
      [&](BlockNumber, const LogBody& log) {
        addresses.insert(log.address);
        return false;
      },
      none);
  stronger.children = store::load_children_among(db, *stream.factory_id, addresses);
}

pg::Result EventWrite::query_own_rows(pg::Connection& db, const std::string& sql, BlockRange blocks,
                                      const RangeSet& once_stored) const {
  return db.query(sql, chunk_->stream->id, chunk_->stream->chain_id, blocks.from, blocks.to,
                  to_string(chunk_->provenance.level), chunk_->reused_streams,
                  store::multirange(once_stored));
}

bool EventWrite::takes(BlockNumber block, const LogBody& log) const {
  return fresh_.contains(block) && std::ranges::none_of(stronger_, [&](const Stronger& other) {
           return other.blocks.contains(block) && other.filter.matches(log) &&
                  (!other.children || other.children->include(log.address, block));
         });
}

// Streams that overlap write the same rows again, which is no change to tell anyone of.
store::Rewrite EventWrite::compare(pg::Connection& db) const {
  static const std::string written = fmt::format(R"(
      SELECT {} FROM events e, streams own WHERE {} AND ({} OR e.block_number <@ $7::int8multirange OR EXISTS (
        SELECT FROM suspect_ranges r JOIN streams other ON other.id = r.stream_id
        WHERE r.chain_id = $2 AND r.task = 'events' AND r.blocks @> e.block_number AND {})))",
                                                 compared_columns(), replaceable(), vouched_for("<= $5"),
                                                 store::matches_stream("e", "other"));
  store::Rewrite rewrite;
  ChangedEvents changed;
  RangeSet redecoded;
  const auto note_change = [&](const pg::Row& row) {
    changed.add(row);
    if (row.boolean(is_on_a_par)) rewrite.contradicted.add(BlockRange{row.integer(0), row.integer(0)});
  };
  for (const Cleared& part : cleared_) {
    // Rows that no coverage vouched for were there for anyone to read too.
    RangeSet once_stored;
    for (const pg::Row& row : part.deleted) {
      if (!row.boolean(was_covered)) once_stored.add(BlockRange{row.integer(0), row.integer(0)});
    }
    if (!part.was_covered && once_stored.empty() && !suspect_.overlaps(part.blocks)) continue;
    const pg::Result now = query_own_rows(db, written, part.blocks, once_stored);
    const auto old_digests = digests_of(part.deleted);
    const auto new_digests = digests_of(now);
    for (const pg::Row& row : part.deleted) {
      if (!new_digests.contains(row.integer(raw_digest))) note_change(row);
    }
    for (const pg::Row& row : now) {
      const auto old = old_digests.find(row.integer(raw_digest));
      if (old == old_digests.end()) {
        note_change(row);
      } else if (old->second != row.integer(whole_digest)) {
        redecoded.add(BlockRange{row.integer(0), row.integer(0)});
      }
    }
  }
  rewrite.repaired = changed.by_stream(db, *chunk_->stream);
  rewrite.redecoded = redecoded.span();
  if (!purged_.empty()) {
    BlockRange& own = rewrite.repaired[chunk_->stream->id];
    own = RangeSet{own, purged_.span()}.span();
  }
  return rewrite;
}

}  // namespace ethidx::datasets
