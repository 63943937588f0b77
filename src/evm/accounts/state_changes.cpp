#include "state_changes.hpp"

#include <utility>

#include "state/state.hpp"

namespace ethidx::evm {
namespace {

/// Some blocks of one account.
struct Stretch {
  Address account{};
  BlockRange blocks;
};

/// An account's value at the end of a block.
using Readings = std::map<std::pair<Address, BlockNumber>, Bytes>;

void require_old_state(const Refusal& refusal) {
  if (refusal.kind == RefusalKind::pruned || lacks_method(refusal))
    throw Refused({.kind = refusal.kind, .message = refusal.message, .lacked = Service::old_state});
}

std::vector<StateReply> read_old_state(const Node& node, std::span<const StateQuery> queries) {
  std::vector<StateReply> replies;
  try {
    replies = read_state(node, queries);
  } catch (const Refused& refused) {
    require_old_state(refused.refusal());
    throw;
  }
  for (const StateReply& reply : replies) {
    if (const auto* const refusal = std::get_if<Refusal>(&reply)) require_old_state(*refusal);
  }
  return replies;
}

void read_ends(const Node& node, StateQuery::Kind kind, const std::vector<Stretch>& stretches,
               Readings& readings) {
  std::vector<StateQuery> queries;
  for (const auto& [account, blocks] : stretches) {
    for (const BlockNumber block : {blocks.from - 1, blocks.to}) {
      if (readings.try_emplace({account, block}).second) queries.push_back({kind, account, {}, {block}});
    }
  }
  // It may have the state of these blocks though it lacked that of others, and one call is enough to tell.
  if (node.habits.lacked_state.contains(kind) && !queries.empty()) read_old_state(node, {queries.data(), 1});
  node.habits.lacked_state.insert(kind);
  std::vector<StateReply> replies = read_old_state(node, queries);
  node.habits.lacked_state.erase(kind);
  for (size_t i = 0; i < queries.size(); ++i) {
    if (const auto* const refusal = std::get_if<Refusal>(&replies[i])) throw Refused(*refusal);
    readings[{queries[i].address, queries[i].at.block}] = std::get<Bytes>(std::move(replies[i]));
  }
}

}  // namespace

AccountBlocks find_changes(const Node& node, StateQuery::Kind kind, const SharedSet<Address>& accounts,
                           BlockRange blocks, const BlocksByAccount& known, int64_t most) {
  AccountBlocks found{blocks};
  std::vector<Stretch> open;
  for (const Address& account : accounts) {
    // The first block has no state before it, and no transactions.
    RangeSet unknown{blocks.within({1, max_block})};
    if (known.contains(account)) unknown.remove(known.at(account));
    for (const BlockRange range : unknown.ranges()) open.push_back({account, range});
  }
  Readings readings;
  // All the stretches of one round are asked for together.
  while (!open.empty()) {
    read_ends(node, kind, open, readings);
    std::erase_if(open, [&](const Stretch& one) {
      return readings.at({one.account, one.blocks.from - 1}) == readings.at({one.account, one.blocks.to});
    });
    // Each that is left has a change, so those past the first `most` can wait for a later fetch.
    std::ranges::sort(open, {}, [](const Stretch& one) { return one.blocks.to; });
    if (std::ssize(open) > most) found.searched.to = std::min(found.searched.to, open[most - 1].blocks.to);
    for (const auto& [account, range] : std::exchange(open, {})) {
      if (range.from > found.searched.to) continue;
      if (range.size() == 1) {
        found.heights.add(range);
        continue;
      }
      const BlockRange first = range.first(range.size() / 2);
      open.push_back({account, first});
      open.push_back({account, {first.to + 1, range.to}});
    }
  }
  found.heights = found.heights.within({found.searched});
  return found;
}

}  // namespace ethidx::evm
