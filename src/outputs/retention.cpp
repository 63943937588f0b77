#include "ethidx/outputs/retention.hpp"

#include "ethidx/outputs/archive.hpp"
#include "ethidx/store/catalog/backlog.hpp"
#include "ethidx/store/catalog/stored_time.hpp"
#include "ethidx/store/coverage/removal.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "ethidx/store/coverage/unconfirmed.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::outputs {
namespace {

// $1 is a chain, $2 a stream or null, and $3 the blocks whose files the archive has lost. A file of the
// archive has the rows of all streams, so it waits for the gaps of any.
constexpr const char* holds_sql = R"(
WITH stored AS (SELECT stream_id, range_agg(blocks) AS blocks FROM stream_coverage
                WHERE task = 'events' AND stream_id IN (SELECT unnest(stream_ids) FROM range_consumers WHERE chain_id = $1
                                                        UNION SELECT parent_id FROM factories WHERE chain_id = $1)
                GROUP BY 1)
SELECT holder, remedy, lower(part), upper(part) - 1 FROM (
  SELECT format('the %s %s', kind, name), format('--%s %s', kind, name), own.id,
         stored.blocks * int8multirange(int8range(greatest(first_block, least(applied + 1, (
           SELECT min(from_block) FROM consumer_rewinds r WHERE (r.kind, r.name) = (c.kind, c.name)))), NULL))
  FROM range_consumers c, unnest(stream_ids, first_blocks) AS own (id, first_block) JOIN stored ON stream_id = own.id
  WHERE chain_id = $1
  UNION ALL
  SELECT 'the stream ' || s.name, '--stream ' || s.name, parent_id,
         stored.blocks * int8multirange(int8range(read_to + 1, greatest(read_to + 1, upper(s.wanted))))
  FROM factories f JOIN streams s ON s.factory_id = f.id JOIN stored ON stream_id = parent_id WHERE f.chain_id = $1
  UNION ALL
  SELECT 'the archive', '--archive ' || folder, NULL, unarchived FROM archives, LATERAL (
    SELECT own.blocks - coalesce(a.blocks - $3::int8multirange, '{}') + own.blocks * (
             SELECT coalesce(range_agg(int8range(from_block, to_block, '[]')), '{}') FROM changes
             WHERE chain_id = $1 AND id > a.last_change AND kind <> 'settled')
    FROM (SELECT stream_id, task, range_agg(int8range(from_block, to_block, '[]')) AS blocks FROM coverage
          WHERE chain_id = $1 GROUP BY 1, 2) AS own LEFT JOIN archived_ranges a USING (stream_id, task)
    UNION ALL
    SELECT int8multirange(int8range(from_block, to_block, '[]'))
           * (SELECT range_agg(int8range(from_block, to_block, '[]')) FROM coverage WHERE chain_id = $1)
    FROM gaps WHERE chain_id = $1) AS u (unarchived)
  WHERE archives.chain_id = $1
) AS holds (holder, remedy, stream_id, blocks), unnest(blocks) AS part
WHERE $2::integer IS NULL OR stream_id = $2 ORDER BY 1)";

/// What the run itself has yet to read or to check. Wrong rows could not be mended once they had left.
Hold hold_of_run(pg::Connection& db, ChainId chain_id, const KeepRule& rule) {
  Hold hold{"the checking of stored rows"};
  for (const store::SuspectRange& suspect : store::suspect_ranges(db, chain_id))
    hold.blocks.add(suspect.blocks);
  for (const store::BacklogEntry& entry : store::due_backlog(db, chain_id)) hold.blocks.add(entry.blocks);
  for (const RunStream& one : rule.streams) {
    if (one.is_cross_checked) {
      RangeSet unchecked;
      for (const store::UnconfirmedBlocks& part :
           store::unconfirmed_blocks(db, one.stream->id, one.task, one.blocks))
        unchecked.add(part.blocks);
      unchecked.remove(store::sampled_blocks(db, one.stream->id, one.task));
      hold.blocks.add(unchecked);
    }
    if (!rule.awaits_survey || one.task != TaskCode::events) continue;
    RangeSet unsurveyed = one.blocks.within(
        store::covered_blocks(db, one.stream->id, one.task, all_blocks, Verification::checked));
    unsurveyed.remove(
        store::ranges_in(db.query("SELECT lower(part), upper(part) - 1 FROM surveyed_ranges, unnest(blocks) "
                                  "AS part WHERE stream_id = $1",
                                  one.stream->id)));
    hold.blocks.add(unsurveyed);
  }
  return hold;
}

const Hold* hold_on(const std::vector<Hold>& holds, BlockRange blocks) {
  const auto found =
      std::ranges::find_if(holds, [&](const Hold& hold) { return hold.blocks.overlaps(blocks); });
  return found == holds.end() ? nullptr : &*found;
}

store::Removal removal_of(RangeSet blocks, ChainId chain_id, std::optional<StreamId> stream_id) {
  return {std::move(blocks), stream_id, [=](pg::Connection& db, BlockRange part) {
            return hold_on(holds_on(db, chain_id, stream_id), part) != nullptr;
          }};
}

}  // namespace

std::vector<Hold> holds_on(pg::Connection& db, ChainId chain_id, std::optional<StreamId> stream_id) {
  std::vector<Hold> holds;
  const pg::Argument lost = store::multirange(lost_from_archive(db, chain_id));
  for (const pg::Row& row : db.query(holds_sql, chain_id, stream_id, lost)) {
    if (holds.empty() || holds.back().holder != row.view(0))
      holds.push_back({row.text(0), "ethidx drop " + row.text(1)});
    holds.back().blocks.add(BlockRange{row.integer(2), row.integer(3)});
  }
  return holds;
}

RangeSet drop_range(pg::Session& session, const Chain& chain, BlockRange blocks,
                    std::optional<StreamId> stream_id) {
  const auto require_no_hold = [&](pg::Connection& db) {
    const std::vector<Hold> holds = holds_on(db, chain.id, stream_id);
    if (const Hold* const hold = hold_on(holds, blocks)) {
      throw Error("{} has not had {}s {}; run it until it has, or run `{}`", hold->holder, unit_of(chain.id),
                  to_string(hold->blocks.within({blocks}), 3), hold->remedy);
    }
  };
  session.run(require_no_hold);
  RangeSet removed = store::remove_stored(session, chain, removal_of({blocks}, chain.id, stream_id));
  session.run(require_no_hold);
  session.transaction([&](pg::Connection& db) { store::withdraw_wanted(db, chain.id, blocks, stream_id); });
  return removed;
}

KeepOutcome remove_old_blocks(pg::Session& session, const Chain& chain, const KeepRule& rule) {
  const int64_t oldest =
      std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()) - rule.seconds;
  KeepOutcome outcome;
  RangeSet blocks = session.run([&](pg::Connection& db) {
    BlockRange old;
    for (const auto& dataset : store::datasets_of(family_of(chain.id))) {
      const auto moment = store::locate_moment(db, chain, dataset->table.task, oldest);
      if (moment) old.to = std::max(old.to, moment->last_earlier_row);
    }
    if (old.empty()) return RangeSet();
    old.to = std::min(old.to, store::final_block(db, chain.id));
    outcome.holds = holds_on(db, chain.id);
    outcome.holds.push_back(hold_of_run(db, chain.id, rule));
    for (Hold& hold : outcome.holds) hold.blocks = hold.blocks.within({old});
    return RangeSet{old};
  });
  std::erase_if(outcome.holds, [](const Hold& hold) { return hold.blocks.empty(); });
  for (const Hold& hold : outcome.holds) blocks.remove(hold.blocks);
  if (!blocks.empty())
    outcome.removed = store::remove_stored(session, chain, removal_of(blocks, chain.id, std::nullopt));
  return outcome;
}

}  // namespace ethidx::outputs
