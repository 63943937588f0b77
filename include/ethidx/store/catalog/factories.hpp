#pragma once

#include "ethidx/model/factory.hpp"
#include "ethidx/model/stream.hpp"
#include "ethidx/model/verification.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

using FactoryId = int64_t;

// A factory's children are read from its parent stream's stored events, so they can always be read again.
// Each of these but the loads needs a transaction.

/// Stores the rule if it is new. It is read from block `from` on.
FactoryId register_factory(pg::Connection& db, const Stream& parent, const FactoryRule& rule,
                           BlockNumber from);

/// The earliest block from which that rule has been stored.
std::optional<BlockNumber> earliest_factory_start(pg::Connection& db, ChainId chain_id,
                                                  const FactoryRule& rule);

/// Reads on through the parent's unbroken coverage at `least` or higher. Returns whether there may be more.
bool read_announcements(pg::Connection& db, const Chain& chain, FactoryId id, Verification least);

/// How far it has been read, without the list.
Children factory_state(pg::Connection& db, FactoryId id);
/// `known`, brought up to date.
Children load_children(pg::Connection& db, FactoryId id, Children known);
/// Those of `addresses` that are children.
Children load_children_among(pg::Connection& db, FactoryId id, const std::set<Address>& addresses);

// These need the bookkeeping lock, or the chain's lock alone.

/// Whether a fetch up to `block` that relied on that revision still had the right children.
bool children_stand(pg::Connection& db, FactoryId id, int64_t revision, BlockNumber block);

/// After `writer` has stored rows in `blocks`, takes back children from the first block whose announcements
/// have changed. A stronger fetch may show that a weaker one left one out.
void recheck_factories(pg::Connection& db, const Stream& writer, BlockRange blocks);

/// Takes back the children that were read from `from` on, with the coverage that relied on them.
void rewind_factories(pg::Connection& db, ChainId chain_id, BlockNumber from);

}  // namespace ethidx::store
