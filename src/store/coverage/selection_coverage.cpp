#include "ethidx/store/coverage/selection_coverage.hpp"

#include "ethidx/model/filter_difference.hpp"
#include "ethidx/store/coverage/removal.hpp"

namespace ethidx::store {
namespace {

/// A stream, as a source of selected rows.
struct Source : StreamSelection {
  RangeSet held;
  RangeSet known;
  RangeSet removed;
};

/// A contract that was not found among a factory's children is taken for none of them.
bool overlaps(const Selection& stream, const Selection& wish) {
  const bool any_contract = wish.filter.addresses.empty() && !wish.factory_id;
  return may_overlap(stream.filter, wish.filter) &&
         (any_contract || !stream.factory_id || stream.factory_id == wish.factory_id);
}

/// The blocks in which the stream's share of the selection is stored, and can be told from other rows.
RangeSet held_blocks(pg::Connection& db, const Source& source, const Selection& selection, RangeSet covered) {
  if (is_selected_by_events(selection)) {
    RangeSet without_events{all_blocks};
    without_events.remove(covered_blocks(db, source.id, TaskCode::events, all_blocks, Verification::checked));
    covered.remove(without_events);
    if (contains(selection, source.own)) {
      covered.add(
          ranges_in(db.query("SELECT from_block, to_block FROM coverage WHERE stream_id = $1 AND task = $2",
                             source.id, to_string(selection.task))));
    }
  }
  covered.remove(ranges_in(db.query("SELECT read_to + 1, $2::bigint FROM factories WHERE id = $1",
                                    selection.factory_id, max_block)));
  return covered;
}

/// The selection once for each of its contracts, since different streams may hold them.
std::vector<Selection> by_contract(pg::Connection& db, const Selection& selection) {
  if (selection.filter.addresses.empty()) return {selection};
  Selection one = selection;
  std::vector<Selection> each;
  for (const pg::Row& row :
       db.query(R"(SELECT named, (SELECT max(id) FROM factories JOIN factory_children ON factory_id = id
                                  WHERE chain_id = $1 AND address = named AND id = coalesce($3, id))
                   FROM unnest($2::text[]) AS named)",
                selection.chain_id,
                std::vector(selection.filter.addresses.begin(), selection.filter.addresses.end()),
                selection.factory_id)) {
    one.filter.addresses = {row.hex<Address>(0)};
    one.factory_id = row.optional_integer(1);
    each.push_back(one);
  }
  return each;
}

}  // namespace

SelectionCoverage::SelectionCoverage(pg::Connection& db, const Selection& selection) {
  const pg::Result chain = db.query(
      R"(SELECT coalesce(head_block, 0), follow_state = 'following' AND follower_is_alive(chains)
                                   FROM chains WHERE chain_id = $1)",
      selection.chain_id);
  head_ = chain.front().integer(0);
  std::vector<Source> sources;
  for (const StreamSelection& stream : stream_selections(db, selection.chain_id, selection.task)) {
    Source& source = sources.emplace_back(Source{stream});
    const RangeSet covered = covered_blocks(db, source.id, selection.task, all_blocks, Verification::checked);
    source.held = held_blocks(db, source, selection, covered);
    source.known = ranges_in(db.query(R"(SELECT lower(blocks), upper(blocks) - 1
                                         FROM stream_tasks, unnest(wanted) AS blocks
                                         WHERE stream_id = $1 AND task = $2)",
                                      source.id, to_string(selection.task)));
    // What a follower is about to write is no gap.
    if (chain.front().boolean(1) && !covered.empty())
      source.known.remove(BlockRange{covered.span().to + 1, max_block});
    source.known.add(covered);
    source.removed = removed_blocks(db, source.id, selection.task);
    source.known.add(source.removed);
  }
  std::erase_if(sources, [](const Source& source) { return source.known.empty(); });

  for (const Selection& wish : by_contract(db, selection)) {
    const bool is_contained =
        std::ranges::any_of(sources, [&](auto& source) { return contains(source.own, wish); });
    const size_t earlier_parts = parts_.size();
    Part whole;
    RangeSet known;
    for (const Source& source : sources) {
      if (!overlaps(source.own, wish) || (wish.factory_id && is_contained && !contains(source.own, wish)))
        continue;
      stored_.add(source.held);
      known.add(source.known);
      removed_.add(source.removed);
      if (contains(source.own, wish)) whole.held.add(source.held);
      if (is_contained || source.retired) continue;
      parts_.push_back({source.held, source.known.span()});
      narrower_.insert(source.name);
    }
    known_.add(known);
    whole.extent = known.span();
    if (parts_.size() == earlier_parts) parts_.push_back(std::move(whole));
  }
}

RangeSet SelectionCoverage::gaps(std::optional<BlockNumber> from, std::optional<BlockNumber> to) const {
  const BlockRange usual = known_.empty() ? BlockRange{0, head_} : known_.span();
  RangeSet gaps;
  for (const Part& part : parts_) {
    const BlockRange extent = part.extent.empty() ? usual : part.extent;
    RangeSet missing{{from.value_or(extent.from), to.value_or(extent.to)}};
    missing.remove(part.held);
    gaps.add(missing);
  }
  if (from && !to && *from > usual.to) gaps.add(BlockRange{*from, std::max(*from, head_)});
  if (to && !from && *to < usual.from) gaps.add(BlockRange{0, *to});
  return gaps;
}

}  // namespace ethidx::store
