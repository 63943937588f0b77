#include "event_write.hpp"

#include "ethidx/store/changes.hpp"
#include "ethidx/store/factories.hpp"
#include "ethidx/store/locks.hpp"
#include "ethidx/store/streams.hpp"

namespace ethidx::store {
namespace {

/// SQL that is true of a row `e` of a stream that has its block at a level that passes `level_test`.
std::string vouched_for(std::string_view level_test) {
  return fmt::format(R"(EXISTS (SELECT FROM coverage c JOIN streams other ON other.id = c.stream_id
                                WHERE c.chain_id = $2 AND c.task = 'events' AND c.verification {}
                                  AND int8range(c.from_block, c.to_block, '[]') @> e.block_number AND {}))",
                     level_test, matches_stream("e", "other"));
}

/// SQL that is true of the rows `e` that a chunk of the stream `own` takes the place of.
std::string replaceable() {
  return fmt::format(R"(own.id = $1 AND e.chain_id = $2 AND e.block_number BETWEEN $3 AND $4 AND {} AND NOT {}
                        AND NOT EXISTS (SELECT FROM streams lender WHERE lender.id = ANY ($6) AND {}))",
                     matches_stream("e", "own"), vouched_for("> $5"), matches_stream("e", "lender"));
}

/// Returns whether there were any.
bool delete_rows_of_former_children(Connection& db, const Stream& stream, BlockRange blocks) {
  static const std::string sql = fmt::format(R"(
      DELETE FROM events e USING former_children former
      WHERE former.factory_id = $1 AND e.chain_id = $2 AND e.block_number BETWEEN $3 AND $4
        AND e.contract_address = former.address AND NOT {})",
                                             vouched_for("IS NOT NULL"));
  return stream.factory_id &&
         db.query(sql, stream.factory_id, stream.chain_id, blocks.from, blocks.to).affected() > 0;
}

}  // namespace

bool delete_doubted_rows(Connection& db, ChainId chain_id, BlockRange blocks) {
  static const std::string sql = fmt::format(
      "DELETE FROM events e WHERE e.chain_id = $2 AND e.block_number BETWEEN $1 AND $3 AND NOT {}",
      vouched_for("IS NOT NULL"));
  lock_blocks(db, chain_id, {blocks});
  if (db.query(sql, blocks.from, chain_id, blocks.to).affected() == 0) return false;
  lock_bookkeeping(db, chain_id);
  record_change(db, chain_id, "repair", blocks);
  return true;
}

EventWrite::EventWrite(Connection& db, const Chunk& chunk, RangeSet fresh)
    : chunk_(&chunk), fresh_(std::move(fresh)) {
  static const std::string deleted =
      fmt::format("DELETE FROM events e USING streams own WHERE {} RETURNING e::text", replaceable());
  for (const BlockRange blocks : fresh_.ranges()) {
    const std::vector<CoveredRange> others = coverage_within(db, chunk.stream->chain_id, chunk.task, blocks);
    for (const CoveredRange& other : others) {
      if (other.level > chunk.provenance.level) add_stronger(db, other);
    }
    cleared_.push_back({blocks, !others.empty(), digest_of(db, deleted, blocks)});
    if (delete_rows_of_former_children(db, *chunk.stream, blocks)) purged_.add(blocks);
  }
}

void EventWrite::add_stronger(Connection& db, const CoveredRange& other) {
  const Stream stream = load_stream(db, other.stream_id);
  Stronger& stronger = stronger_.emplace_back(Stronger{stream.filter, std::nullopt, other.blocks});
  if (!stream.factory_id) return;
  std::set<Address> addresses;
  std::vector<std::string_view> none;
  chunk_->rows.select(
      [&](BlockNumber, const LogBody& log) {
        addresses.insert(log.address);
        return false;
      },
      none);
  stronger.children = load_children_among(db, *stream.factory_id, addresses);
}

std::string EventWrite::digest_of(Connection& db, const std::string& rows, BlockRange blocks) const {
  return db
      .query(fmt::format("WITH taken (whole) AS ({}) SELECT coalesce(sum(hashtextextended(whole COLLATE "
                         "\"C\", 0))::text, '') FROM taken",
                         rows),
             chunk_->stream->id, chunk_->stream->chain_id, blocks.from, blocks.to,
             to_string(chunk_->provenance.level), chunk_->lenders)
      .front()
      .text(0);
}

bool EventWrite::takes(BlockNumber block, const LogBody& log) const {
  return fresh_.contains(block) && std::ranges::none_of(stronger_, [&](const Stronger& other) {
           return other.blocks.contains(block) && other.filter.matches(log) &&
                  (!other.children || other.children->include(log.address, block));
         });
}

// Streams that overlap write the same rows again, which is no change to tell anyone of.
RangeSet EventWrite::rewritten(Connection& db) const {
  static const std::string vouched = fmt::format("SELECT e::text FROM events e, streams own WHERE {} AND {}",
                                                 replaceable(), vouched_for("<= $5"));
  RangeSet blocks = purged_;
  for (const Cleared& part : cleared_) {
    if (part.digest != (part.was_covered ? digest_of(db, vouched, part.blocks) : "")) blocks.add(part.blocks);
  }
  return blocks;
}

}  // namespace ethidx::store
