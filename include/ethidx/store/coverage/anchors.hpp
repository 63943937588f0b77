#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Stores the hash of a final block. Of those close below it, only the lowest is kept.
void add_anchor(pg::Connection& db, const Chain& chain, const BlockRef& block);
/// The highest up to `block`. Its parent is not known.
std::optional<BlockRef> last_anchor(pg::Connection& db, ChainId chain_id, BlockNumber block);
void forget_anchors(pg::Connection& db, ChainId chain_id, BlockRange heights);

}  // namespace ethidx::store
