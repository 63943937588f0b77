#include "ethidx/store/chunk.hpp"

#include "ethidx/store/abis.hpp"
#include "ethidx/store/aptos_events.hpp"
#include "ethidx/store/backlog.hpp"
#include "ethidx/store/changes.hpp"
#include "ethidx/store/locks.hpp"

#include "ethidx/store/endpoints.hpp"
#include "ethidx/store/factories.hpp"
#include "ethidx/store/following.hpp"
#include "ethidx/store/unfinalized.hpp"
#include "event_write.hpp"

namespace ethidx::store {
namespace {

/// Rolls a write back.
struct Refuted : std::exception {
  explicit Refuted(WriteResult why) : result(std::move(why)) {}
  WriteResult result;
};

struct Plan {
  RangeSet fresh;  ///< Not yet stored at the chunk's level.
  std::optional<EventWrite> events;
  WrittenRows written;
};

Plan clear_way(Connection& db, const Chunk& chunk) {
  const auto lacked_by = [&](StreamId stream_id) {
    return uncovered_blocks(db, stream_id, chunk.task, {chunk.blocks}, chunk.provenance.level);
  };
  const std::optional<RpcId> endpoint = chunk.provenance.rpc_id;
  if ((endpoint && count_lies(db, *endpoint) > chunk.known_lies) ||
      !std::ranges::all_of(chunk.lenders, &RangeSet::empty, lacked_by))
    throw Refuted({WriteResult::Outcome::outdated});
  Plan plan{lacked_by(chunk.stream->id)};
  if (chunk.task == TaskCode::events && !is_aptos(chunk.stream->chain_id))
    plan.events.emplace(db, chunk, plan.fresh);
  return plan;
}

void copy_events(Connection& db, const Partition& partition, std::span<const Chunk> chunks,
                 std::span<Plan> plans) {
  std::vector<std::string_view> pieces;
  for (size_t i = 0; i < chunks.size(); ++i) {
    const auto belongs = [&](BlockNumber block, const LogBody& log) {
      return partition.blocks.contains(block) && plans[i].events->takes(block, log);
    };
    plans[i].written.rows += chunks[i].rows.select(belongs, pieces);
  }
  if (!pieces.empty()) db.copy(fmt::format("{} ({})", partition.name, EventRows::columns()), pieces);
}

void keep_books(Connection& db, const Chunk& chunk, const Plan& plan, int64_t current_abi_revision) {
  const Stream& stream = *chunk.stream;
  const bool is_overtaken =
      !chunk.unfinalized.empty() && is_orphaned_height(db, stream.chain_id, chunk.unfinalized.back().number);
  if (is_overtaken || !add_unfinalized_blocks(db, stream.chain_id, chunk.unfinalized))
    throw Refuted(
        {WriteResult::Outcome::forked, 0, "they are on another fork than the stored blocks beside them"});
  if (stream.factory_id && !children_stand(db, *stream.factory_id, chunk.factory_revision, chunk.blocks.to))
    throw Refuted({WriteResult::Outcome::outdated});
  for (const BlockRange blocks : plan.written.replaced.ranges())
    record_change(db, stream.chain_id, "repair", blocks);
  for (const BlockRange blocks : plan.fresh.ranges()) {
    set_coverage(db, stream, chunk.task, blocks, chunk.provenance);
    announce(db, stream.chain_id, "indexed", blocks);
  }
  if (!plan.events || plan.fresh.empty()) return;
  recheck_factories(db, stream, plan.fresh.span());
  await_signatures(db, stream.chain_id, chunk.unknown_topics, plan.fresh.span());
  if (chunk.abi_revision != current_abi_revision && chunk.rows.byte_count() > 0)
    request_redecode(db, stream.chain_id, {any_topic}, plan.fresh.span());
}

std::vector<WriteResult> write(Connection& db, const Chain& chain, std::span<const Chunk> chunks,
                               const std::vector<Partition>& partitions) {
  RangeSet blocks;
  for (const Chunk& chunk : chunks) blocks.add(chunk.blocks);
  lock_blocks(db, chain.id, blocks);

  std::vector<Plan> plans;
  plans.reserve(chunks.size());
  for (const Chunk& chunk : chunks) plans.push_back(clear_way(db, chunk));
  for (const Partition& partition : partitions) {
    if (partition.task == TaskCode::events) copy_events(db, partition, chunks, plans);
  }
  std::vector<WriteResult> results;
  results.reserve(chunks.size());
  for (size_t i = 0; i < chunks.size(); ++i) {
    Plan& plan = plans[i];
    if (plan.events) {
      plan.written.replaced = plan.events->rewritten(db);
    } else if (is_aptos(chain.id)) {
      plan.written = write_aptos_events(db, *chunks[i].stream, chunks[i].move_events, plan.fresh);
    } else {
      plan.written = write_transactions(db, chain, chunks[i], plan.fresh);
    }
    results.push_back({.rows = plan.written.rows});
  }

  lock_bookkeeping(db, chain.id);
  const int64_t revision = abi_revision(db);
  for (size_t i = 0; i < chunks.size(); ++i) keep_books(db, chunks[i], plans[i], revision);
  return results;
}

}  // namespace

size_t Chunk::byte_count() const {
  size_t bytes = rows.byte_count() + transactions.byte_count();
  for (const MoveEvent& event : move_events) bytes += sizeof event + event.type.size() + event.data.size();
  return bytes;
}

std::vector<Partition> ensure_partitions(Session& session, const Chain& chain,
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

std::vector<WriteResult> store_chunks(Session& session, const Chain& chain, std::span<const Chunk> chunks) {
  const std::vector<Partition> partitions = ensure_partitions(session, chain, chunks);
  WriteResult failure;
  try {
    return session.transaction([&](Connection& db) { return write(db, chain, chunks, partitions); });
  } catch (const Refuted& refuted) {
    failure = refuted.result;
  } catch (const DatabaseError& error) {
    const bool blames_the_rows = error.state().starts_with("22") || error.state() == "23505";
    if (!blames_the_rows) throw;
    const auto make_room = [&](Connection& db) {
      return delete_doubted_rows(db, chain.id, chunks.front().blocks);
    };
    if (chunks.size() == 1 && session.transaction(make_room)) return store_chunks(session, chain, chunks);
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

}  // namespace ethidx::store
