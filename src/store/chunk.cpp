#include "ethidx/store/chunk.hpp"

#include "ethidx/store/abis.hpp"
#include "ethidx/store/backlog.hpp"
#include "ethidx/store/changes.hpp"
#include "ethidx/store/locks.hpp"
#include "ethidx/store/streams.hpp"
#include "ethidx/store/unfinalized.hpp"

namespace ethidx::store {
namespace {

class Forked : public std::exception {};

/// What is to be done for one chunk, given the coverage that stands.
struct Plan {
  struct Stronger {
    Filter filter;
    BlockRange blocks;
  };

  RangeSet fresh;                  ///< Not yet stored at the chunk's level.
  std::vector<Stronger> stronger;  ///< Rows that other streams hold at a higher level, which stay.
  RangeSet replaced;

  [[nodiscard]] bool takes(BlockNumber block, const LogBody& log) const {
    return fresh.contains(block) && std::ranges::none_of(stronger, [&](const Stronger& other) {
             return other.blocks.contains(block) && other.filter.matches(log);
           });
  }
};

int64_t delete_weaker_rows(Connection& db, const Chunk& chunk, BlockRange blocks) {
  static const std::string sql = fmt::format(
      R"(DELETE FROM events e USING streams own
         WHERE own.id = $1 AND e.chain_id = $2 AND e.block_number BETWEEN $3 AND $4 AND {} AND NOT EXISTS (
           SELECT FROM coverage c JOIN streams other ON other.id = c.stream_id
           WHERE c.chain_id = $2 AND c.task = $5 AND c.verification > $6
             AND int8range(c.from_block, c.to_block, '[]') @> e.block_number AND {}))",
      matches_stream("e", "own"), matches_stream("e", "other"));
  return db
      .query(sql, chunk.stream->id, chunk.stream->chain_id, blocks.from, blocks.to, to_string(chunk.task),
             to_string(chunk.provenance.level))
      .affected();
}

Plan clear_way(Connection& db, const Chunk& chunk) {
  const Verification level = chunk.provenance.level;
  Plan plan{.fresh = {chunk.blocks}};
  plan.fresh.remove(covered_blocks(db, chunk.stream->id, chunk.task, chunk.blocks, level));
  for (const BlockRange blocks : plan.fresh.ranges()) {
    for (const CoveredRange& other : coverage_above(db, chunk.stream->chain_id, chunk.task, blocks, level)) {
      plan.stronger.push_back({load_stream(db, other.stream_id).filter, other.blocks});
    }
    if (delete_weaker_rows(db, chunk, blocks) > 0) plan.replaced.add(blocks);
  }
  return plan;
}

void keep_books(Connection& db, const Chunk& chunk, const Plan& plan, int64_t current_abi_revision) {
  const ChainId chain_id = chunk.stream->chain_id;
  if (!add_unfinalized_blocks(db, chain_id, chunk.unfinalized)) throw Forked();
  for (const BlockRange blocks : plan.replaced.ranges()) record_change(db, chain_id, "repair", blocks);
  for (const BlockRange blocks : plan.fresh.ranges()) {
    set_coverage(db, *chunk.stream, chunk.task, blocks, chunk.provenance);
    announce(db, chain_id, "indexed", blocks);
  }
  await_signatures(db, chain_id, chunk.unknown_topics, plan.fresh.span());
  if (chunk.abi_revision != current_abi_revision)
    request_redecode(db, chain_id, {any_topic}, plan.fresh.span());
}

std::vector<WriteResult> write(Connection& db, const Chain& chain, std::span<const Chunk> chunks,
                               const std::vector<Partition>& partitions) {
  RangeSet blocks;
  for (const Chunk& chunk : chunks) blocks.add(chunk.blocks);
  lock_blocks(db, chain.id, blocks);

  std::vector<Plan> plans;
  plans.reserve(chunks.size());
  for (const Chunk& chunk : chunks) plans.push_back(clear_way(db, chunk));

  std::vector<WriteResult> results(chunks.size());
  for (const Partition& partition : partitions) {
    std::vector<std::string_view> pieces;
    for (size_t i = 0; i < chunks.size(); ++i) {
      const auto belongs = [&](BlockNumber block, const LogBody& log) {
        return partition.blocks.contains(block) && plans[i].takes(block, log);
      };
      results[i].rows += chunks[i].rows.select(belongs, pieces);
    }
    if (!pieces.empty()) db.copy(fmt::format("{} ({})", partition.name, EventRows::columns()), pieces);
  }

  lock_bookkeeping(db, chain.id);
  const int64_t revision = abi_revision(db);
  for (size_t i = 0; i < chunks.size(); ++i) keep_books(db, chunks[i], plans[i], revision);
  return results;
}

}  // namespace

std::vector<Partition> ensure_partitions(Session& session, const Chain& chain,
                                         std::span<const Chunk> chunks) {
  std::vector<Partition> partitions;
  for (const Chunk& chunk : chunks) {
    for (const BlockNumber block : chunk.rows.blocks()) {
      if (std::ranges::any_of(partitions, [&](const Partition& one) { return one.blocks.contains(block); }))
        continue;
      ensure_partition(session, chain, partitions.emplace_back(partition_holding(chain, block)));
    }
  }
  return partitions;
}

std::vector<WriteResult> store_chunks(Session& session, const Chain& chain, std::span<const Chunk> chunks) {
  const std::vector<Partition> partitions = ensure_partitions(session, chain, chunks);
  WriteResult failure;
  try {
    return session.transaction([&](Connection& db) { return write(db, chain, chunks, partitions); });
  } catch (const Forked&) {
    failure = {WriteResult::Outcome::forked, 0,
               "they are on another fork than the stored blocks beside them"};
  } catch (const DatabaseError& error) {
    const bool blames_the_rows = error.state().starts_with("22") || error.state() == "23505";
    if (!blames_the_rows) throw;
    failure = {WriteResult::Outcome::rejected, 0,
               fmt::format("PostgreSQL refused the rows ({}); try `ethidx verify --repair`", error.what())};
  }
  if (chunks.size() == 1) return {failure};

  // One chunk must not sink the others.
  std::vector<WriteResult> results;
  for (size_t i = 0; i < chunks.size(); ++i)
    results.push_back(store_chunks(session, chain, chunks.subspan(i, 1)).front());
  return results;
}

}  // namespace ethidx::store
