#pragma once

#include "ethidx/contracts/proxies.hpp"
#include "ethidx/store/catalog/verified_abis.hpp"

namespace ethidx::contracts {

/// The topics of the events by which proxies announce an upgrade.
const std::vector<Hash32>& upgrade_topics();
/// The implementations that such a log names. That of a new beacon names none.
std::set<Address> announced_implementations(const LogBody& log);

/// Works out which implementation a proxy had for each of its logs. It does no I/O.
///
/// An upgrade need not be announced, and a stream's filter may leave the announcement out. So the state is
/// read as well, and bisected wherever it has changed. An announcement then gives the place within the block.
/// It also stands in for the state that no endpoint has.
class ProxyHistory {
 public:
  using Addresses = std::set<Address>;

  /// `with_events` is the span of the proxy's stored events.
  ProxyHistory(ProxyKinds kinds, BlockRange with_events)
      : kinds_(std::move(kinds)), with_events_(with_events) {}

  /// The implementations at the end of a block.
  void add_state(BlockNumber block, Addresses implementations) {
    states_[block] = std::move(implementations);
  }
  void add_announcement(LogPlace place, Addresses named) { announcements_[place] = std::move(named); }
  /// No endpoint has the state of that block, or so of any before it.
  void note_no_state(BlockNumber block) { no_state_to_ = std::max(no_state_to_, block); }

  /// A block whose state would tell more.
  [[nodiscard]] std::optional<BlockNumber> block_to_read() const;
  /// The states that are worth keeping.
  [[nodiscard]] std::map<BlockNumber, Addresses> needed_states() const;

  /// Where it is not known at which log one took over from another, both apply.
  [[nodiscard]] store::Implementations implementations() const;

 private:
  /// A place at which the implementations are known. That of a state is the start of the next block.
  struct Point {
    Addresses implementations;
    bool is_state = false;
  };

  [[nodiscard]] std::map<LogPlace, Point> points() const;
  [[nodiscard]] std::set<BlockNumber> blocks_always_read() const;
  [[nodiscard]] store::Implementations with_doubt(store::Implementations all) const;
  void add_removed_facets(store::Implementations& all) const;

  ProxyKinds kinds_;
  BlockRange with_events_;
  BlockNumber no_state_to_ = -1;
  std::map<BlockNumber, Addresses> states_;
  std::map<LogPlace, Addresses> announcements_;
};

}  // namespace ethidx::contracts
