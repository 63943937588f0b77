#include "ethidx/store/coverage/removal.hpp"

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/changes.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "ethidx/store/telemetry/metrics.hpp"
#include "stream_release.hpp"

namespace ethidx::store {
namespace {

constexpr int64_t rows_per_removal = 20'000;

/// Rolls a removal back.
struct Held : std::exception {};

class Remover {
 public:
  Remover(pg::Connection& db, const Chain& chain, const Removal& removal)
      : db_(db), chain_(chain), removal_(removal) {}

  /// Removes the first stored blocks, and returns them.
  RangeSet step() {
    const RangeSet stored = stored_blocks(db_, chain_.id, removal_.stream_id).within(removal_.blocks);
    if (stored.empty()) return {};
    const BlockNumber first = stored.span().from;
    const BlockRange partition = partition_holding(chain_, first, TaskCode::events).blocks;
    const bool is_whole = removal_.blocks.first_within(partition) == partition;
    BlockRange blocks = removal_.blocks.first_within({first, partition.to}).value();
    lock_blocks(db_, chain_.id, {is_whole ? partition : blocks});
    blocks = is_whole && is_sole_stream_in(partition) && lock_partitions(partition) ? partition
                                                                                    : first_rows_of(blocks);

    std::optional<StreamRelease> release;
    if (removal_.stream_id) release.emplace(db_, chain_, *removal_.stream_id, blocks);
    if (release && !release->is_alone()) {
      release->remove_rows();
    } else {
      for (const auto& dataset : datasets_of(family_of(chain_.id)))
        dataset->remove(db_, chain_, blocks, true);
    }
    forget_what_rests_on(blocks);

    lock_bookkeeping(db_, chain_.id);
    if (removal_.is_held(db_, blocks)) throw Held();
    if (release) release->pass_on_coverage();
    record(blocks);
    announce(db_, chain_.id, "removed", stored.within({blocks}).span());
    return stored.within({blocks});
  }

 private:
  bool is_sole_stream_in(BlockRange blocks) {
    return !removal_.stream_id || StreamRelease(db_, chain_, *removal_.stream_id, blocks).is_alone();
  }

  /// Returns false if the chain has none, or if someone is reading one.
  bool lock_partitions(BlockRange blocks) {
    std::vector<std::string> names;
    for (const auto& dataset : datasets_of(family_of(chain_.id))) {
      for (const Partition& partition : existing_partitions(db_, chain_, dataset->table.task)) {
        if (partition.blocks == blocks) names.push_back(partition.name);
      }
    }
    return !names.empty() && pg::try_to_lock_tables(db_, names);
  }

  BlockRange first_rows_of(BlockRange blocks) {
    for (const auto& dataset : datasets_of(family_of(chain_.id))) {
      const pg::Result last =
          db_.query(fmt::format("SELECT {0} FROM {1} WHERE chain_id = $1 AND {0} BETWEEN $2 AND $3 ORDER BY "
                                "1 OFFSET {2} LIMIT 1",
                                dataset->table.height_column, dataset->table.name, rows_per_removal),
                    chain_.id, blocks.from, blocks.to);
      if (!last.empty()) blocks.to = last.front().integer(0);
    }
    return blocks;
  }

  // A webhook would take a row that is gone for one that a reorg has taken back.
  void forget_what_rests_on(BlockRange blocks) {
    db_.query(R"(DELETE FROM webhook_events sent USING webhooks w
                 WHERE w.name = webhook AND w.chain_id = $1 AND block_number BETWEEN $2 AND $3 AND NOT EXISTS (
                   SELECT FROM events e WHERE e.chain_id = $1 AND e.block_number BETWEEN $2 AND $3
                     AND (e.block_number, e.transaction_index, e.log_index)
                       = (sent.block_number, sent.transaction_index, sent.log_index)))",
              chain_.id, blocks.from, blocks.to);
    if (removal_.stream_id) return;
    db_.query("DELETE FROM contract_calls WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3", chain_.id,
              blocks.from, blocks.to);
  }

  // A stream loses its own blocks, and those that it wants and had from a wider one.
  void record(BlockRange blocks) {
    db_.query(R"(
        INSERT INTO removed_ranges AS old
        SELECT stream_id, task, range_agg(part) FROM (
          SELECT inner_id, c.task, int8multirange(int8range(from_block, to_block, '[]'))
                                   * CASE inner_id WHEN outer_id THEN '{(,)}' ELSE w.blocks END
          FROM coverage c JOIN stream_containment ON outer_id = c.stream_id
          LEFT JOIN wanted_ranges w ON (w.stream_id, w.task) = (inner_id, c.task)
          WHERE chain_id = $1 AND int8range(from_block, to_block, '[]') && int8range($2, $3, '[]')
            AND ($4::integer IS NULL OR outer_id = $4 AND inner_id = $4)
          UNION ALL
          SELECT stream_id, task, blocks FROM suspect_ranges WHERE chain_id = $1 AND stream_id = coalesce($4, stream_id)
        ) AS lost (stream_id, task, blocks), unnest(blocks * int8multirange(int8range($2, $3, '[]'))) AS part
        GROUP BY 1, 2
        ON CONFLICT (stream_id, task) DO UPDATE SET blocks = old.blocks + excluded.blocks)",
              chain_.id, blocks.from, blocks.to, removal_.stream_id);
    for (const SuspectRange& suspect : suspect_ranges(db_, chain_.id, blocks)) {
      if (suspect.stream_id == removal_.stream_id.value_or(suspect.stream_id)) clear_suspicion(db_, suspect);
    }
    if (!removal_.stream_id) return void(remove_coverage(db_, chain_.id, blocks));
    for (const auto& dataset : datasets_of(family_of(chain_.id)))
      remove_coverage(db_, chain_.id, blocks, {{*removal_.stream_id, dataset->table.task}});
  }

  pg::Connection& db_;
  const Chain& chain_;
  const Removal& removal_;
};

}  // namespace

RangeSet remove_stored(pg::Session& session, const Chain& chain, const Removal& removal) {
  RangeSet removed;
  try {
    for (; !session.stop_token().stop_requested(); Heartbeat::beat()) {
      const RangeSet more =
          session.transaction([&](pg::Connection& db) { return Remover(db, chain, removal).step(); });
      if (more.empty()) return removed;
      removed.add(more);
    }
  } catch (const Held&) {
    return removed;
  }
  throw Cancelled();
}

RangeSet stored_blocks(pg::Connection& db, ChainId chain_id, std::optional<StreamId> stream_id) {
  return ranges_in(db.query(R"(
      SELECT lower(part), upper(part) - 1 FROM unnest((
        SELECT range_agg(blocks) FROM (
          SELECT chain_id, stream_id, int8range(from_block, to_block, '[]') FROM coverage
          UNION ALL SELECT chain_id, stream_id, unnest(blocks) FROM suspect_ranges) AS held (chain_id, stream_id, blocks)
        WHERE chain_id = $1 AND stream_id = coalesce($2, stream_id))) AS part)",
                            chain_id, stream_id));
}

RangeSet removed_blocks(pg::Connection& db, StreamId stream_id, TaskCode task) {
  return ranges_in(db.query("SELECT lower(part), upper(part) - 1 FROM unnest(removed_blocks($1, $2)) AS part",
                            stream_id, to_string(task)));
}

RangeSet blocks_with_removals(pg::Connection& db, ChainId chain_id, TaskCode task) {
  return ranges_in(db.query(R"(
      SELECT lower(part), upper(part) - 1 FROM streams s JOIN removed_ranges r ON r.stream_id = s.id,
        unnest(r.blocks - (SELECT coalesce(range_agg(c.blocks), '{}') FROM stream_coverage c
                           WHERE (c.stream_id, c.task) = (r.stream_id, r.task))) AS part
      WHERE chain_id = $1 AND task = $2)",
                            chain_id, to_string(task)));
}

void forget_removals(pg::Connection& db, ChainId chain_id, BlockRange blocks,
                     std::optional<std::pair<StreamId, TaskCode>> only) {
  db.query(
      R"(UPDATE removed_ranges SET blocks = blocks - int8multirange(int8range($2, $3, '[]')) FROM streams s
              WHERE s.id = stream_id AND chain_id = $1 AND ($4::integer IS NULL OR stream_id = $4 AND task = $5))",
      chain_id, blocks.from, blocks.to, only ? std::optional(only->first) : std::nullopt,
      only ? to_string(only->second) : "");
}

void withdraw_wanted(pg::Connection& db, ChainId chain_id, BlockRange blocks,
                     std::optional<StreamId> stream_id) {
  db.query(
      R"(UPDATE wanted_ranges SET blocks = blocks - (int8multirange(int8range($2, $3, '[]')) - removed_blocks(stream_id, task))
              FROM streams s WHERE s.id = stream_id AND chain_id = $1 AND stream_id = coalesce($4, stream_id))",
      chain_id, blocks.from, blocks.to, stream_id);
  forget_dead_tasks(db, chain_id, blocks, stream_id);
}

std::optional<std::string> user_of_stream(pg::Connection& db, StreamId stream_id) {
  const pg::Result users = db.query(fmt::format(R"(
      SELECT 'a run that is going; stop it, or take the stream out of its config file'
      FROM run_jobs WHERE stream_id = $1 AND run_id IN (SELECT id FROM ({}) AS live)
      UNION ALL SELECT format('the %s %s; run `ethidx drop --%1$s %2$s` first', kind, name)
                       || CASE kind WHEN 'webhook' THEN ', or run it once without that stream, which keeps its place' ELSE '' END
      FROM range_consumers WHERE $1 = ANY (stream_ids)
      UNION ALL SELECT format('the factory of the stream %s; drop that first', s.name)
      FROM factories f JOIN streams s ON s.factory_id = f.id WHERE parent_id = $1)",
                                                live_runs()),
                                    stream_id);
  return users.empty() ? std::nullopt : users.front().optional_text(0);
}

// Its rows of `changes` stay, as changes to rows of no stream.
void delete_stream(pg::Connection& db, StreamId stream_id) {
  const std::string of_factories = "factory_id IN (SELECT id FROM factories WHERE parent_id = $1)";
  if (db.query("DELETE FROM abi_scopes WHERE " + of_factories, stream_id).affected() > 0)
    db.script("UPDATE abi_revision SET revision = revision + 1");
  for (const char* const table : {"factory_children", "former_children"})
    db.query(fmt::format("DELETE FROM {} WHERE {}", table, of_factories), stream_id);
  db.query("DELETE FROM factories WHERE parent_id = $1", stream_id);
  db.query("UPDATE changes SET stream_id = NULL WHERE stream_id = $1", stream_id);
  for (const char* const table : {"dead_tasks", "sampled_ranges", "cursors"})
    db.query(fmt::format("DELETE FROM {} WHERE stream_id = $1", table), stream_id);
  db.query("DELETE FROM streams WHERE id = $1", stream_id);
}

}  // namespace ethidx::store
