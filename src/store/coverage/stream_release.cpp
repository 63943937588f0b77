#include "stream_release.hpp"

#include "ethidx/store/coverage/suspects.hpp"

namespace ethidx::store {
namespace {

/// What the heir wants, or a consumer of it has read, and no stream but the one that leaves has stored. A
/// factory's children are known only as far as it has been read.
RangeSet inherited_blocks(pg::Connection& db, StreamId leaving, StreamId heir, TaskCode task,
                          BlockRange blocks) {
  const RangeSet needed = ranges_in(db.query(R"(
      SELECT lower(part), upper(part) - 1 FROM streams s LEFT JOIN factories f ON f.id = s.factory_id, unnest((
          coalesce((SELECT wanted FROM stream_tasks WHERE stream_id = s.id AND task = $3), '{}')
        + coalesce((SELECT range_agg(int8range(first_block, greatest(first_block, applied + 1)))
                    FROM range_consumers, unnest(stream_ids, first_blocks) AS own (id, first_block)
                    WHERE own.id = s.id AND $3 = 'events'), '{}'))
        * int8multirange(int8range($4, $5, '[]') * int8range(NULL, f.read_to + 1))
        * (SELECT range_agg(int8range(from_block, to_block, '[]')) FROM coverage WHERE stream_id = $1 AND task = $3)
        - coalesce((SELECT range_agg(int8range(from_block, to_block, '[]'))
                    FROM stream_containment JOIN coverage ON stream_id = outer_id
                    WHERE inner_id = s.id AND outer_id <> $1 AND task = $3), '{}')) AS part
      WHERE s.id = $2 AND EXISTS (SELECT FROM stream_containment WHERE outer_id = $1 AND inner_id = $2))",
                                             leaving, heir, to_string(task), blocks.from, blocks.to));
  return needed.empty() ? needed
                        : needed.within(covered_blocks(db, leaving, task, blocks, Verification::checked));
}

}  // namespace

StreamRelease::StreamRelease(pg::Connection& db, const Chain& chain, StreamId stream_id, BlockRange blocks)
    : db_(db), blocks_(blocks) {
  const std::vector<SuspectRange> suspects = suspect_ranges(db, chain.id, blocks);
  const std::vector<StreamSelection> streams = stream_selections(db, chain.id, TaskCode::events);
  for (const auto& dataset : datasets_of(family_of(chain.id))) {
    const TaskCode task = dataset->table.task;
    std::map<StreamId, RangeSet> held;
    for (const CoveredRange& range : coverage_within(db, chain.id, task, blocks))
      held[range.stream_id].add(range.blocks);
    for (const SuspectRange& suspect : suspects) {
      if (suspect.task == task) held[suspect.stream_id].add(suspect.blocks);
    }
    // The rows of `events` go last, since they tell which transactions are whose.
    Part& part = *parts_.insert(parts_.begin(), {dataset.get()});
    for (StreamSelection stream : streams) {
      stream.own.task = task;
      if (stream.id == stream_id) {
        part.own = stream;
        continue;
      }
      const RangeSet inherited =
          held[stream_id].empty() ? RangeSet() : inherited_blocks(db, stream_id, stream.id, task, blocks);
      if (is_selected_by_events(stream.own) &&
          !uncovered_blocks(db, stream.id, TaskCode::events, inherited, Verification::checked).empty()) {
        throw UsageError(
            "the stream {} has its {} from this one, and only its events tell which; index those, or drop it "
            "first",
            stream.name, to_string(task));
      }
      if (!held[stream.id].empty() || !inherited.empty())
        part.sharers.push_back({stream, held[stream.id], inherited});
    }
  }
}

bool StreamRelease::is_alone() const {
  return std::ranges::all_of(parts_, [](const Part& part) { return part.sharers.empty(); });
}

void StreamRelease::remove_rows() const {
  for (const Part& part : parts_) part.dataset->remove_stream(db_, part.own, blocks_, part.sharers);
}

void StreamRelease::pass_on_coverage() const {
  for (const Part& part : parts_) {
    for (const Dataset::Sharer& heir : part.sharers) {
      db_.query(R"(
          INSERT INTO coverage (chain_id, stream_id, task, from_block, to_block, verification, rpc_id, confirmed, merged_from)
          SELECT chain_id, $2, task, lower(part), upper(part) - 1, verification, rpc_id, confirmed, merged_from
          FROM coverage, unnest(int8multirange(int8range(from_block, to_block, '[]')) * $4::int8multirange) AS part
          WHERE stream_id = $1 AND task = $3)",
                part.own.id, heir.stream.id, to_string(part.own.own.task), multirange(heir.inherited));
    }
  }
}

}  // namespace ethidx::store
