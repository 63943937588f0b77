#pragma once

#include "ethidx/model/block_range.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

/// A ledger version and an event's index in it.
using AptosKey = std::pair<BlockNumber, int64_t>;

/// What is empty matches any event.
struct AptosSearch {
  ChainId chain_id = 0;
  BlockRange versions = all_blocks;
  std::optional<std::string> account;
  std::optional<std::string> event;  ///< A whole Move type, which starts with 0x, or the end of one.
  std::optional<std::string> transaction;
  bool descending = true;
  std::optional<AptosKey> after;
  int64_t limit = 0;
};

/// A page of events, as the API's JSON. PostgreSQL writes it, so that each event's data stays as it is
/// stored.
std::string search_aptos_events(pg::Connection& db, const AptosSearch& search);

}  // namespace ethidx::query
