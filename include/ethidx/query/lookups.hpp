// Single facts that the commands and the API look up.
#pragma once

#include "ethidx/model/block_range.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

/// The stored chain that has this name or id.
std::optional<ChainId> find_chain(pg::Connection& db, const std::string& name_or_id);

/// The first EVM chain, or else the last chain of another kind.
std::optional<ChainId> default_chain(pg::Connection& db);

/// A chain's tip as a run last saw it. Both are 0 if none has.
struct StoredTip {
  BlockNumber head = 0;
  BlockNumber finalized = 0;
};
StoredTip stored_tip(pg::Connection& db, ChainId chain_id);

bool has_run(pg::Connection& db, int64_t run_id);

/// The names of the streams of all chains.
std::vector<std::string> stream_names(pg::Connection& db);

/// The ranges of events that a stream wants, from a block on.
std::vector<BlockRange> wanted_from(pg::Connection& db, int64_t stream_id, BlockNumber first);

/// Nothing if the stream is not stored, or is not a factory's.
std::optional<int64_t> factory_of_stream(pg::Connection& db, ChainId chain_id, const std::string& stream);

/// Whether the factory is read only from `block` or later, so that none of its children is older.
bool factory_starts_from(pg::Connection& db, int64_t factory_id, BlockNumber block);

/// The topics, in hex, of the stored events that have exactly this name and are not anonymous.
std::vector<std::string> topics_named(pg::Connection& db, const std::string& name);

/// The topics, in hex, that this declaration, signature, event's name or view's name stands for. A name may
/// be in any letter case. Throws UsageError for a declaration that cannot be read.
std::vector<std::string> topics_matching(pg::Connection& db, const std::string& text);

}  // namespace ethidx::query
