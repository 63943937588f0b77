#include "history.hpp"

#include <boost/json/parse.hpp>

#include "ethidx/abi/decode.hpp"
#include "ethidx/base/hex.hpp"

namespace ethidx::contracts {
namespace {

// Any contract may emit an announcement in each of its transactions, and each costs two calls.
constexpr size_t most_announcements_checked = 100;

const std::vector<abi::Declaration>& upgrade_events() {
  static const std::vector<abi::Declaration> events{
      abi::parse_declaration("Upgraded(address indexed implementation)"),
      abi::parse_declaration("Upgraded(address implementation)"),
      abi::parse_declaration("ChangedMasterCopy(address implementation)"),
      abi::parse_declaration("BeaconUpgraded(address indexed beacon)"),
      abi::parse_declaration("DiamondCut((address,uint8,bytes4[])[] cuts, address init, bytes data)")};
  return events;
}

/// Whether its announcements name all that it delegates to.
bool has_one_slot(const ProxyKinds& kinds) {
  return kinds.size() <= 1 && !kinds.contains(ProxyKind::beacon) && !kinds.contains(ProxyKind::diamond) &&
         !kinds.contains(ProxyKind::eip1167) && !kinds.contains(ProxyKind::eip7702);
}

}  // namespace

const std::vector<Hash32>& upgrade_topics() {
  static const std::vector<Hash32> topics = [] {
    std::vector<Hash32> all;
    std::ranges::transform(upgrade_events(), std::back_inserter(all), abi::topic_of);
    return all;
  }();
  return topics;
}

std::set<Address> announced_implementations(const LogBody& log) {
  std::set<Address> named;
  Params params;
  for (const abi::Declaration& event : upgrade_events()) {
    if (abi::topic_of(event) != log.topic_slots[0] || !abi::decode(event, log, abi::Fit::tolerant, params))
      continue;
    if (event.parameters[0].name == "implementation") named.insert(parse_hex_as<Address>(params[0]).value());
    if (event.name != "DiamondCut") continue;
    const boost::json::value cuts = boost::json::parse(params[0]);
    for (const boost::json::value& cut : cuts.as_array())
      named.insert(parse_hex_as<Address>(cut.at(0).as_string()).value());
  }
  named.erase(Address{});
  return named;
}

std::map<LogPlace, ProxyHistory::Point> ProxyHistory::points() const {
  std::map<LogPlace, Point> all;
  for (const auto& [place, named] : announcements_) {
    if (!has_one_slot(kinds_) || named.empty()) continue;
    // The implementation may have an event of that signature which means something else.
    const auto state = states_.find(place.block);
    const Addresses& last_in_block = std::prev(announcements_.lower_bound({place.block + 1}))->second;
    if (state == states_.end() || std::ranges::includes(state->second, last_in_block))
      all[place] = {state != states_.end() && named == last_in_block ? state->second : named};
  }
  // The index keeps it apart from an announcement that is the first log of the next block.
  for (const auto& [block, implementations] : states_) all[{block + 1, -1}] = {implementations, true};
  return all;
}

std::set<BlockNumber> ProxyHistory::blocks_always_read() const {
  std::set<BlockNumber> blocks;
  if (with_events_.empty() || kinds_ == ProxyKinds{ProxyKind::eip1167}) return blocks;
  blocks = {std::max<BlockNumber>(0, with_events_.from - 1), with_events_.to};
  for (size_t count = 0; const auto& [place, named] : announcements_) {
    if (count++ < most_announcements_checked)
      blocks.insert({std::max<BlockNumber>(0, place.block - 1), place.block});
  }
  return blocks;
}

std::optional<BlockNumber> ProxyHistory::block_to_read() const {
  // The newest first, so that one refusal spares the questions about all the older ones.
  const std::set<BlockNumber> always = blocks_always_read();
  for (auto block = always.rbegin(); block != always.rend() && *block > no_state_to_; ++block) {
    if (!states_.contains(*block)) return *block;
  }
  const std::map<LogPlace, Point> known = points();
  for (auto before = known.begin(); before != known.end() && std::next(before) != known.end(); ++before) {
    const auto& [place, point] = *std::next(before);
    if (!point.is_state || point.implementations == before->second.implementations) continue;
    const BlockRange unread{std::max(before->first.block, no_state_to_ + 1), place.block - 2};
    if (unread.overlaps(with_events_)) return unread.from + unread.size() / 2;
  }
  return std::nullopt;
}

std::map<BlockNumber, ProxyHistory::Addresses> ProxyHistory::needed_states() const {
  const std::set<BlockNumber> always = blocks_always_read();
  std::map<BlockNumber, Addresses> needed;
  for (auto state = states_.begin(); state != states_.end(); ++state) {
    const bool is_like_both_neighbours = state != states_.begin() && std::next(state) != states_.end() &&
                                         std::prev(state)->second == state->second &&
                                         std::next(state)->second == state->second;
    if (!is_like_both_neighbours || always.contains(state->first)) needed.insert(*state);
  }
  return needed;
}

store::Implementations ProxyHistory::implementations() const {
  store::Implementations all;
  std::map<Address, LogPlace> started;
  LogPlace previous;
  for (const auto& [key, point] : points()) {
    const LogPlace place{key.block, std::max<int64_t>(0, key.log_index)};
    LogSpan change{point.is_state ? previous : place, place};
    // A diamond's cut changes only some facets, so it does not show that the others were absent before.
    const bool is_first_of_diamond = previous == LogPlace{} && kinds_.contains(ProxyKind::diamond);
    if (const auto next = announcements_.lower_bound(place);
        point.is_state && next != announcements_.begin() && !is_first_of_diamond) {
      const LogPlace announced = std::prev(next)->first;
      if (announced > previous || (announced == previous && !has_one_slot(kinds_)))
        change = {announced, announced};
    }
    std::erase_if(started, [&, &now = point.implementations](const auto& entry) {
      if (!now.contains(entry.first)) all.insert({entry.first, {entry.second, change.until}});
      return !now.contains(entry.first);
    });
    for (const Address& address : point.implementations) started.emplace(address, change.from);
    previous = place;
  }
  for (const auto& [address, from] : started) all.insert({address, {from}});
  if (kinds_.contains(ProxyKind::diamond)) add_removed_facets(all);
  return with_doubt(std::move(all));
}

/// Unless the oldest thing known is an announcement, nothing shows what came before the oldest state.
store::Implementations ProxyHistory::with_doubt(store::Implementations all) const {
  const std::map<LogPlace, Point> known = points();
  const bool lacks_states = no_state_to_ >= 0 || kinds_.empty();
  if (!lacks_states || known.empty() || !known.begin()->second.is_state ||
      kinds_ == ProxyKinds{ProxyKind::eip1167})
    return all;
  store::Implementations doubted;
  for (store::Implementation one : all) {
    if (one.span.from.block < known.begin()->first.block) one.known_from = known.begin()->first.block;
    doubted.insert(one);
  }
  return doubted;
}

/// Those that were gone before the oldest state that could be read.
void ProxyHistory::add_removed_facets(store::Implementations& all) const {
  for (const auto& [place, named] : announcements_) {
    const auto next_state = states_.lower_bound(place.block);
    const LogPlace until{next_state == states_.end() ? max_block : next_state->first + 1};
    for (const Address& facet : named) {
      if (std::ranges::count(all, facet, &store::Implementation::address) == 0)
        all.insert({facet, {place, until}});
    }
  }
}

}  // namespace ethidx::contracts
