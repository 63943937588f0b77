#include "ethidx/store/write/chunk.hpp"

#include "ethidx/store/catalog/abis.hpp"
#include "ethidx/store/catalog/backlog.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/changes.hpp"
#include "ethidx/store/write/aptos_events.hpp"

#include "ethidx/store/catalog/endpoints.hpp"
#include "ethidx/store/catalog/factories.hpp"
#include "ethidx/store/coordination/following.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "ethidx/store/coverage/unconfirmed.hpp"
#include "ethidx/store/coverage/unfinalized.hpp"
#include "event_write.hpp"

namespace ethidx::store {
namespace {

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

struct Plan {
  RangeSet fresh;     ///< Not yet stored at the chunk's level, and not in a doubt that it cannot settle.
  RangeSet disputed;  ///< They become suspect.
  std::vector<SuspectRange> settled;
  RangeSet suspect;  ///< For any stream.
  std::optional<EventWrite> events;
  int64_t rows = 0;
  Rewrite rewrite;
};

Plan clear_way(pg::Connection& db, const Chunk& chunk, const RangeSet& contradicted) {
  const auto lacked_by = [&](StreamId stream_id) {
    return uncovered_blocks(db, stream_id, chunk.task, {chunk.blocks}, chunk.provenance.level);
  };
  const std::optional<RpcId> endpoint = chunk.provenance.rpc_id;
  if ((endpoint && count_lies(db, *endpoint) > chunk.known_lies) ||
      !std::ranges::all_of(chunk.reused_streams, &RangeSet::empty, lacked_by))
    throw Refuted({WriteResult::Outcome::outdated});
  Plan plan{lacked_by(chunk.stream->id), chunk.disputed};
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
  if (chunk.task == TaskCode::events && !is_aptos(chunk.stream->chain_id))
    plan.events.emplace(db, chunk, plan.fresh, plan.suspect);
  return plan;
}

/// For transactions and Aptos events, whose rows do not tell which streams select them.
void write_other_rows(pg::Connection& db, const Chain& chain, const Chunk& chunk, Plan& plan) {
  RangeSet once_stored = plan.suspect;
  RangeSet on_a_par;
  for (const CoveredRange& other : coverage_within(db, chain.id, chunk.task, chunk.blocks)) {
    if (other.stream_id == chunk.stream->id) once_stored.add(other.blocks);
    if (other.level == chunk.provenance.level) on_a_par.add(other.blocks);
  }
  once_stored = once_stored.within(plan.fresh);
  const auto count_own = [&] {
    return once_stored.empty()
               ? 0
               : stored_answer(db, *chunk.stream, chunk.task, once_stored).transactions.size();
  };
  WrittenRows written;
  if (is_aptos(chain.id)) {
    written = write_aptos_events(db, *chunk.stream, chunk.move_events, plan.fresh);
    if (written.rows > 0) written.replaced.add(once_stored);
  } else {
    const size_t before = count_own();
    written = write_transactions(db, chain, chunk, plan.fresh);
    plan.rewrite.contradicted = written.replaced.within(on_a_par);
    if (written.replaced.empty() && count_own() != before) written.replaced = once_stored;
  }
  plan.rows = written.rows;
  if (!written.replaced.empty()) plan.rewrite.repaired[chunk.stream->id] = written.replaced.span();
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
    // The streams of an Aptos event are not worked out, so its change is to all.
    record_change(db, stream.chain_id, "repair", blocks,
                  is_aptos(stream.chain_id) ? std::nullopt : std::optional(std::pair(stream_id, chunk.task)));
  }
  if (!plan.rewrite.redecoded.empty()) record_change(db, stream.chain_id, "redecode", plan.rewrite.redecoded);
  RangeSet settled;
  for (const SuspectRange& suspect : plan.settled) {
    clear_suspicion(db, suspect);
    settled.add(suspect.blocks);
  }
  if (!settled.empty() && !plan.rewrite.repaired.contains(stream.id))
    record_change(db, stream.chain_id, "settled", settled.span(), {{stream.id, chunk.task}});
  raise_dispute(db, stream, chunk.task, plan.disputed, chunk.provenance.level);
}

/// Rows that other streams lent are part of the answer. Where those are unconfirmed, the coverage names their
/// endpoints, so that none of them is later asked to confirm its own rows.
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

void copy_events(pg::Connection& db, const Partition& partition, std::span<const Chunk> chunks,
                 std::span<Plan> plans) {
  std::vector<std::string_view> pieces;
  for (size_t i = 0; i < chunks.size(); ++i) {
    const auto belongs = [&](BlockNumber block, const LogBody& log) {
      return partition.blocks.contains(block) && plans[i].events->takes(block, log);
    };
    plans[i].rows += chunks[i].rows.select(belongs, pieces);
  }
  if (!pieces.empty()) db.copy(fmt::format("{} ({})", partition.name, EventRows::columns()), pieces);
}

void keep_books(pg::Connection& db, const Chunk& chunk, const Plan& plan, int64_t current_abi_revision) {
  const Stream& stream = *chunk.stream;
  const bool is_overtaken =
      !chunk.unfinalized.empty() && is_orphaned_height(db, stream.chain_id, chunk.unfinalized.back().number);
  if (is_overtaken || !add_unfinalized_blocks(db, stream.chain_id, chunk.unfinalized))
    throw Refuted(
        {WriteResult::Outcome::forked, 0, "they are on another fork than the stored blocks beside them"});
  if (stream.factory_id && !children_stand(db, *stream.factory_id, chunk.factory_revision, chunk.blocks.to))
    throw Refuted({WriteResult::Outcome::outdated});
  record_changes(db, chunk, plan);
  for (const BlockRange blocks : plan.fresh.ranges()) {
    cover(db, chunk, blocks);
    announce(db, stream.chain_id, "indexed", blocks);
  }
  if (!plan.events || plan.fresh.empty()) return;
  recheck_factories(db, stream, plan.fresh.span());
  await_signatures(db, stream.chain_id, chunk.unknown_topics, plan.fresh.span());
  if (chunk.abi_revision != current_abi_revision && chunk.rows.byte_count() > 0)
    request_redecode(db, stream.chain_id, {any_topic}, plan.fresh.span());
}

std::vector<WriteResult> write(pg::Connection& db, const Chain& chain, std::span<const Chunk> chunks,
                               const std::vector<Partition>& partitions, const RangeSet& contradicted) {
  RangeSet blocks;
  for (const Chunk& chunk : chunks) blocks.add(chunk.blocks);
  lock_blocks(db, chain.id, blocks);

  std::vector<Plan> plans;
  plans.reserve(chunks.size());
  for (const Chunk& chunk : chunks) plans.push_back(clear_way(db, chunk, contradicted));
  for (const Partition& partition : partitions) {
    if (partition.task == TaskCode::events) copy_events(db, partition, chunks, plans);
  }
  std::vector<WriteResult> results;
  results.reserve(chunks.size());
  for (size_t i = 0; i < chunks.size(); ++i) {
    Plan& plan = plans[i];
    if (plan.events) {
      plan.rewrite = plan.events->compare(db);
    } else {
      write_other_rows(db, chain, chunks[i], plan);
    }
    require_no_contradiction(plan);
    results.push_back({.rows = plan.rows});
  }

  lock_bookkeeping(db, chain.id);
  const int64_t revision = abi_revision(db);
  for (size_t i = 0; i < chunks.size(); ++i) keep_books(db, chunks[i], plans[i], revision);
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
            [&](pg::Connection& db) { return write(db, chain, chunks, partitions, contradicted); });
      } catch (const Contradicted& contradiction) {
        contradicted.add(contradiction.blocks);
      }
    }
  } catch (const Refuted& refuted) {
    failure = refuted.result;
  } catch (const pg::DatabaseError& error) {
    const bool blames_the_rows = error.state().starts_with("22") || error.state() == "23505";
    if (!blames_the_rows) throw;
    const auto make_room = [&](pg::Connection& db) {
      return delete_doubted_rows(db, chain.id, chunks.front().blocks);
    };
    // Even with nothing to delete it tries once more: another writer may just have removed the row in the
    // way.
    if (chunks.size() == 1 && (session.transaction(make_room) || !is_retry))
      return try_to_store(session, chain, chunks, true);
    failure = {WriteResult::Outcome::rejected, 0,
               fmt::format("PostgreSQL refused the rows ({}); try `ethidx {}`", error.what(),
                           is_aptos(chain.id) ? "drop --from" : "verify --repair")};
  }
  if (chunks.size() == 1) return {failure};

  // One chunk must not sink the others.
  std::vector<WriteResult> results;
  results.reserve(chunks.size());
  for (size_t i = 0; i < chunks.size(); ++i)
    results.push_back(store_chunks(session, chain, chunks.subspan(i, 1)).front());
  return results;
}

}  // namespace

size_t Chunk::byte_count() const {
  size_t bytes = rows.byte_count() + transactions.byte_count();
  for (const MoveEvent& event : move_events) bytes += sizeof event + event.type.size() + event.data.size();
  return bytes;
}

std::vector<Partition> ensure_partitions(pg::Session& session, const Chain& chain,
                                         std::span<const Chunk> chunks) {
  std::vector<Partition> partitions;
  for (const Chunk& chunk : chunks) {
    for (const BlockNumber block :
         chunk.task == TaskCode::events ? chunk.rows.blocks() : chunk.transactions.blocks()) {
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
