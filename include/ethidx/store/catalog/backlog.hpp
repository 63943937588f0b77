#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/decoding.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Stands for every topic.
inline const std::string any_topic = "*";

/// Stored rows that may decode better now.
struct BacklogEntry {
  std::string topic;  ///< Or a selector, or an address, which stands for all of that contract's rows.
  bool awaits_signature = false;
  BlockRange blocks;
  int64_t revision = 0;
};

/// Notes that rows in `blocks` have these topics, whose signatures are unknown.
void await_signatures(pg::Connection& db, ChainId chain_id, const std::vector<Hash32>& topics,
                      BlockRange blocks);
/// The same for calls.
void await_functions(pg::Connection& db, ChainId chain_id, const std::vector<Selector>& selectors,
                     BlockRange blocks);
void request_redecode(pg::Connection& db, ChainId chain_id, const std::vector<std::string>& topics,
                      BlockRange blocks);

std::vector<Hash32> awaited_topics(pg::Connection& db, ChainId chain_id);
/// The entries that were requested, and those whose signature has arrived.
std::vector<BacklogEntry> due_backlog(pg::Connection& db, ChainId chain_id);

/// Takes the blocks up to `done` off the entries, except those that have grown since they were read.
void advance_backlog(pg::Connection& db, const std::vector<BacklogEntry>& entries, BlockNumber done);

}  // namespace ethidx::store
