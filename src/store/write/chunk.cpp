#include "ethidx/store/write/chunk.hpp"

#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/changes.hpp"

#include "ethidx/model/filter_difference.hpp"
#include "ethidx/store/catalog/endpoints.hpp"
#include "ethidx/store/catalog/factories.hpp"
#include "ethidx/store/coordination/following.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "ethidx/store/coverage/unconfirmed.hpp"
#include "ethidx/store/coverage/unfinalized.hpp"

namespace ethidx::store {
namespace {

// Larger than most single blocks, which should not wait for the disk twice.
constexpr size_t least_flushed_bytes = 1 << 20;

/// Rolls a write back.
struct Refuted : std::exception {
  explicit Refuted(WriteResult why) : result(std::move(why)) {}
  WriteResult result;
};

/// Rolls a write back, so that it can be made again without those blocks.
struct Contradicted : std::exception {
  explicit Contradicted(RangeSet where) : blocks(std::move(where)) {}
  RangeSet blocks;
};

/// What a write does with each block of one chunk.
struct Plan : Replacement {
  RangeSet disputed;  ///< They become suspect.
  RangeSet in_doubt;  ///< Those, and the ones that stay suspect.
  std::vector<SuspectRange> settled;
};

/// A block is fresh unless it is stored at the chunk's level, was removed on purpose, or is in a doubt that
/// the chunk cannot settle.
Plan plan_write(pg::Connection& db, const Chunk& chunk, const RangeSet& contradicted) {
  const auto lacked_by = [&](StreamId stream_id) {
    return uncovered_blocks(db, stream_id, chunk.task, {chunk.blocks}, chunk.provenance.level);
  };
  const std::optional<RpcId> endpoint = chunk.provenance.rpc_id;
  if ((endpoint && count_lies(db, *endpoint) > chunk.known_lies) ||
      !std::ranges::all_of(chunk.reused_streams, &RangeSet::empty, lacked_by))
    throw Refuted({WriteResult::Outcome::outdated});
  Plan plan{
      {&chunk, missing_blocks(db, chunk.stream->id, chunk.task, {chunk.blocks}, chunk.provenance.level)},
      chunk.disputed};
  plan.in_doubt = plan.fresh;
  plan.disputed.add(contradicted);
  plan.disputed = plan.disputed.within(plan.fresh);
  plan.fresh.remove(plan.disputed);
  for (SuspectRange& suspect : suspect_ranges(db, chunk.stream->chain_id, chunk.blocks)) {
    if (suspect.task != chunk.task) continue;
    plan.suspect.add(suspect.blocks);
    if (suspect.stream_id != chunk.stream->id) continue;
    if (chunk.reused_streams.empty() && suspect.is_settled_by(chunk.provenance)) {
      plan.settled.push_back(std::move(suspect));
    } else {
      plan.fresh.remove(suspect.blocks);
    }
  }
  for (SuspectRange& suspect : plan.settled) suspect.blocks = suspect.blocks.within(plan.fresh);
  plan.in_doubt.remove(plan.fresh);
  return plan;
}

/// Only the answer that settles a dispute may replace one that is as strong.
void require_no_contradiction(const Plan& plan) {
  RangeSet blocks = plan.rewrite.contradicted;
  for (const SuspectRange& suspect : plan.settled) {
    if (!suspect.liar) blocks.remove(suspect.blocks);
  }
  if (!blocks.empty()) throw Contradicted(blocks);
}

void record_changes(pg::Connection& db, const Chunk& chunk, const Plan& plan) {
  const Stream& stream = *chunk.stream;
  for (const auto& [stream_id, blocks] : plan.rewrite.repaired) {
    record_change(
        db, stream.chain_id, "repair", blocks,
        stream_id == Rewrite::every_stream ? std::nullopt : std::optional(std::pair(stream_id, chunk.task)));
  }
  if (!plan.rewrite.redecoded.empty()) record_change(db, stream.chain_id, "redecode", plan.rewrite.redecoded);
  RangeSet settled;
  for (const SuspectRange& suspect : plan.settled) {
    clear_suspicion(db, suspect);
    settled.add(suspect.blocks);
  }
  if (!settled.empty() && !plan.rewrite.repaired.contains(stream.id) &&
      !plan.rewrite.repaired.contains(Rewrite::every_stream))
    record_change(db, stream.chain_id, "settled", settled.span(), {{stream.id, chunk.task}});
  raise_dispute(db, stream, chunk.task, plan.disputed, chunk.provenance.level);
}

/// Rows that are reused from other streams are part of the answer. Where those are unconfirmed, the coverage
/// names their endpoints, so that none of them is later asked to confirm its own rows.
void cover(pg::Connection& db, const Chunk& chunk, BlockRange blocks) {
  set_coverage(db, *chunk.stream, chunk.task, blocks, chunk.provenance);
  RangeSet unconfirmed;
  std::set<RpcId> sources;
  for (const StreamId reused : chunk.reused_streams) {
    for (const UnconfirmedBlocks& group : unconfirmed_blocks(db, reused, chunk.task, {blocks})) {
      unconfirmed.add(group.blocks);
      sources.insert(group.sources.begin(), group.sources.end());
    }
  }
  if (!chunk.provenance.confirmed && chunk.provenance.rpc_id) sources.insert(*chunk.provenance.rpc_id);
  for (const BlockRange part : unconfirmed.ranges())
    set_unconfirmed_coverage(db, *chunk.stream, chunk.task, part, chunk.provenance.level, sources);
}

void require_same_fork(pg::Connection& db, const Chunk& chunk) {
  const ChainId chain_id = chunk.stream->chain_id;
  const bool is_overtaken =
      !chunk.unfinalized.empty() && is_orphaned_height(db, chain_id, chunk.unfinalized.back().number);
  if (is_overtaken || !add_unfinalized_blocks(db, chain_id, chunk.unfinalized))
    throw Refuted(
        {WriteResult::Outcome::forked, 0, "they are on another fork than the stored blocks beside them"});
}

void record_write(pg::Connection& db, const Plan& plan) {
  const Chunk& chunk = *plan.chunk;
  const Stream& stream = *chunk.stream;
  if (stream.factory_id && !children_stand(db, *stream.factory_id, chunk.factory_revision, chunk.blocks.to))
    throw Refuted({WriteResult::Outcome::outdated});

  record_changes(db, chunk, plan);
  for (const BlockRange blocks : plan.fresh.ranges()) {
    cover(db, chunk, blocks);
    announce(db, stream.chain_id, "indexed", blocks);
  }
  if (!plan.fresh.empty()) chunk.dataset().note_covered(db, chunk, plan.fresh.span());
}

/// The first chunks that one COPY can take: they are of one dataset, and no two can have a row in common.
std::span<const Chunk> first_disjoint(std::span<const Chunk> chunks) {
  for (size_t count = 1; count < chunks.size(); ++count) {
    const Chunk& next = chunks[count];
    const auto clashes = [&](const Chunk& other) {
      return other.task != next.task ||
             (other.blocks.overlaps(next.blocks) && may_overlap(other.stream->filter, next.stream->filter));
    };
    if (std::ranges::any_of(chunks.first(count), clashes)) return chunks.first(count);
  }
  return chunks;
}

/// Commits take turns under the bookkeeping lock, and each waits there for its rows to reach the disk. Any
/// other commit writes out the log before it, so one on a second connection lets that wait be over
/// beforehand.
void flush_if_large(const pg::Session& session, ChainId chain_id, std::span<const Chunk> chunks) {
  if (byte_count(chunks) < least_flushed_bytes) return;
  pg::Session(session.database(), session.stop_token()).run_once([&](pg::Connection& db) {
    // Locking a row is the least that makes a commit wait for the disk.
    db.prepared("SELECT FROM chains WHERE chain_id = $1 FOR KEY SHARE SKIP LOCKED", chain_id);
  });
}

std::vector<WriteResult> write(const pg::Session& session, pg::Connection& db, const Chain& chain,
                               std::span<const Chunk> chunks, const std::vector<Partition>& partitions,
                               const RangeSet& contradicted) {
  RangeSet blocks;
  for (const Chunk& chunk : chunks) blocks.add(chunk.blocks);
  lock_blocks(db, chain.id, blocks);

  // A chunk that overlaps an earlier one is written after that one's coverage, as if in a later transaction.
  std::vector<WriteResult> results;
  for (std::span<const Chunk> part; !chunks.empty(); chunks = chunks.subspan(part.size())) {
    part = first_disjoint(chunks);
    std::vector<Plan> plans;
    for (const Chunk& chunk : part) plans.push_back(plan_write(db, chunk, contradicted));
    std::vector<Replacement> replacements(plans.begin(), plans.end());
    part.front().dataset().replace(db, chain, replacements, partitions);
    for (size_t i = 0; i < plans.size(); ++i) {
      plans[i].rewrite = std::move(replacements[i].rewrite);
      require_no_contradiction(plans[i]);
      results.push_back({.rows = replacements[i].rows, .in_doubt = plans[i].in_doubt});
    }

    if (results.size() == part.size()) flush_if_large(session, chain.id, part);
    lock_bookkeeping(db, chain.id);
    for (size_t i = 0; i < plans.size(); ++i) {
      if (i == 0 || part[i].unfinalized != part[i - 1].unfinalized) require_same_fork(db, part[i]);
      record_write(db, plans[i]);
    }
  }
  return results;
}

std::vector<WriteResult> try_to_store(pg::Session& session, const Chain& chain, std::span<const Chunk> chunks,
                                      bool is_retry) {
  const std::vector<Partition> partitions = ensure_partitions(session, chain, chunks);
  WriteResult failure;
  try {
    for (RangeSet contradicted;;) {
      try {
        return session.transaction(
            [&](pg::Connection& db) { return write(session, db, chain, chunks, partitions, contradicted); });
      } catch (const Contradicted& contradiction) {
        // Those blocks are in doubt for that chunk only, so each is tried alone.
        if (chunks.size() > 1) throw Refuted({});
        contradicted.add(contradiction.blocks);
      }
    }
  } catch (const Refuted& refuted) {
    failure = refuted.result;
  } catch (const pg::DatabaseError& error) {
    const bool blames_the_rows = error.state().starts_with("22") || error.state() == "23505";
    if (!blames_the_rows) throw;
    const auto make_room = [&](pg::Connection& db) {
      return chunks.front().dataset().clear_obstacles(db, chain.id, chunks.front().blocks);
    };
    // Even with nothing to delete it tries once more: another writer may just have removed the row in the
    // way.
    if (chunks.size() == 1 && (session.transaction(make_room) || !is_retry))
      return try_to_store(session, chain, chunks, true);
    failure = {WriteResult::Outcome::rejected, 0,
               fmt::format("PostgreSQL refused the rows ({}); try `ethidx {}`", error.what(),
                           family_of(chain.id).has_proofs ? "verify --repair" : "drop --from")};
  }
  if (chunks.size() == 1) return {failure};

  // One bad chunk must not keep the others from being stored.
  std::vector<WriteResult> results;
  results.reserve(chunks.size());
  for (size_t i = 0; i < chunks.size(); ++i)
    results.push_back(store_chunks(session, chain, chunks.subspan(i, 1)).front());
  return results;
}

}  // namespace

size_t byte_count(std::span<const Chunk> chunks) {
  size_t bytes = 0;
  for (const Chunk& chunk : chunks) bytes += chunk.rows->byte_count();
  return bytes;
}

std::vector<Partition> ensure_partitions(pg::Session& session, const Chain& chain,
                                         std::span<const Chunk> chunks) {
  std::vector<Partition> partitions;
  for (const Chunk& chunk : chunks) {
    for (const BlockNumber block : chunk.rows->blocks()) {
      const auto holds_it = [&](const Partition& one) {
        return one.task == chunk.task && one.blocks.contains(block);
      };
      if (std::ranges::none_of(partitions, holds_it))
        ensure_partition(session, chain,
                         partitions.emplace_back(partition_holding(chain, block, chunk.task)));
    }
  }
  return partitions;
}

std::vector<WriteResult> store_chunks(pg::Session& session, const Chain& chain,
                                      std::span<const Chunk> chunks) {
  return try_to_store(session, chain, chunks, false);
}

}  // namespace ethidx::store
