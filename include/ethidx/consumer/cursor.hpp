#pragma once

#include "ethidx/model/block_range.hpp"
#include "ethidx/model/stream.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::consumer {

/// Names a row of `range_consumers`, or of a table that inherits from it.
struct Key {
  std::string kind;  ///< A noun for the log, such as "projection".
  std::string name;
};

/// How far a consumer has come, and how far it could go, at the moment when it was read.
struct Cursor {
  Key key;
  ChainId chain_id = 0;
  int64_t epoch = 0;      ///< When this changes, whatever was read for the consumer before is void.
  BlockNumber first = 0;  ///< The earliest block at which it starts in any of its streams.
  BlockNumber applied = -1;
  BlockNumber reach = -1;           ///< All its streams are stored up to here without a gap.
  std::optional<BlockNumber> goal;  ///< The last block that any of its streams wants or has.
  BlockNumber finalized = -1;
  std::optional<BlockNumber> rewind_from;  ///< The first block that a reorg or a repair has changed.
};

/// Where a consumer starts in a stream that is run `from` a block: there, or where earlier runs began.
BlockNumber first_block(pg::Connection& db, StreamId stream_id, BlockNumber from);

/// Returns nothing if there is no such consumer.
std::optional<Cursor> read_cursor(pg::Connection& db, const Key& key);

// The rest need a transaction, in which the consumer should also store the results of its work.

/// Waits for any other process that is changing the cursor. Returns false if it is no longer as it was read,
/// and then the caller must change nothing.
[[nodiscard]] bool lock_cursor(pg::Connection& db, const Cursor& cursor);

/// Sets the last block applied, and clears the error.
void move_cursor(pg::Connection& db, const Key& key, BlockNumber applied);

/// Makes every process read the cursor again and discard its work in progress. It clears the error.
void begin_epoch(pg::Connection& db, const Key& key);

/// Records that the consumer has gone back for `cursor.rewind_from`, and begins an epoch. If the user has
/// dropped blocks, it returns the first of them, since those may never come back.
std::optional<BlockNumber> finish_rewind(pg::Connection& db, const Cursor& cursor);

/// Puts the cursor before its first block, in a new epoch.
void restart_cursor(pg::Connection& db, const Key& key);

/// Removes the consumer's row, from whichever table holds it.
void remove_cursor(pg::Connection& db, const Key& key);

/// Tells all consumers of the chain that the user has dropped the blocks from `from` on.
void note_dropped_blocks(pg::Connection& db, ChainId chain_id, BlockNumber from);

}  // namespace ethidx::consumer
