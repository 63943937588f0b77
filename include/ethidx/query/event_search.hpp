#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

/// A block number, a transaction index and a log index.
using EventKey = std::array<int64_t, 3>;

/// What is empty matches any event.
struct EventSearch {
  ChainId chain_id = 0;
  BlockRange blocks = all_blocks;
  std::optional<Address> contract;
  std::optional<std::vector<std::string>> topics;
  std::optional<Hash32> transaction;
  bool descending = true;
  std::optional<EventKey> after;
  int64_t limit = 0;
};

struct FoundEvents {
  /// In the order asked for, with the partition that holds them.
  std::vector<std::pair<std::string, std::vector<EventKey>>> keys;
  std::optional<EventKey> next;     ///< Where to go on from, unless nothing is left.
  std::optional<std::string> note;  ///< Why the search stopped before the page was full.
};

/// Reads in steps of a bounded size, so that it can stop in time wherever the indexes do not help.
FoundEvents search_events(pg::Connection& db, const EventSearch& search);

}  // namespace ethidx::query
