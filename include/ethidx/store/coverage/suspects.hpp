#pragma once

#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::store {

/// Blocks of a stream whose rows may be wrong, because a liar served them or because two answers differ.
struct SuspectRange {
  int64_t id = 0;
  StreamId stream_id = 0;
  TaskCode task = TaskCode::events;
  RangeSet blocks;
  Verification level = Verification::checked;
  std::optional<RpcId> liar;  ///< Without one it is a dispute.

  /// Receipts settle any doubt. A liar's blocks may also come from another endpoint, and disputed ones from
  /// two that agree.
  [[nodiscard]] bool is_settled_by(const Provenance& answer) const;
};

/// Cut to `blocks`.
std::vector<SuspectRange> suspect_ranges(pg::Connection& db, ChainId chain_id,
                                         BlockRange blocks = all_blocks);

// These need the bookkeeping lock, or the chain's alone.
/// Also doubts the other streams that have rows of the same filter there at no higher level.
void raise_dispute(pg::Connection& db, const Stream& stream, TaskCode task, const RangeSet& blocks,
                   Verification level);
void clear_suspicion(pg::Connection& db, const SuspectRange& suspect);

/// An endpoint that has lied since its coverage was last looked into.
struct Liar {
  RpcId id = 0;
  int64_t lies = 0;
  Verification doubted_up_to = Verification::bloom;  ///< `receipts` if it forged headers.
};

std::vector<Liar> liars_in_doubt(pg::Connection& db, ChainId chain_id);
/// The coverage that rests on its word alone.
std::vector<CoveredRange> coverage_on_word_of(pg::Connection& db, const Liar& liar);
/// Lets that coverage stand, unless it has lied again.
void keep_coverage_of(pg::Connection& db, const Liar& liar);
/// Turns that coverage into suspect ranges, and returns their blocks. The rows stay until they are replaced.
/// Call it in a transaction.
RangeSet withdraw_coverage_of(pg::Connection& db, ChainId chain_id, const Liar& liar);

/// Changes whenever a doubt is raised. It is empty while there is none.
std::string newest_doubt(pg::Connection& db, ChainId chain_id);

}  // namespace ethidx::store
