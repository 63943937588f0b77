#pragma once

#include "ethidx/model/factory.hpp"
#include "ethidx/store/chunk.hpp"

namespace ethidx::store {

/// Deletes the rows that no coverage vouches for, and returns whether there were any. A liar's rows outlast
/// its coverage, and one may have the key of another stream's true row.
bool delete_doubted_rows(Connection& db, ChainId chain_id, BlockRange blocks);

/// Makes room in `events` for a chunk's rows in the blocks `fresh`, and tells which of them to copy.
class EventWrite {
 public:
  /// Deletes the stream's rows that no stronger coverage vouches for.
  EventWrite(Connection& db, const Chunk& chunk, RangeSet fresh);

  [[nodiscard]] bool takes(BlockNumber block, const LogBody& log) const;
  /// After the copy and before the new coverage: where readers now see other rows than were vouched for.
  [[nodiscard]] RangeSet rewritten(Connection& db) const;

 private:
  /// Rows that another stream holds at a higher level, which stay.
  struct Stronger {
    Filter filter;
    std::optional<Children> children;
    BlockRange blocks;
  };

  struct Cleared {
    BlockRange blocks;
    bool was_covered = false;  ///< By any stream.
    std::string digest;        ///< Of the deleted rows. Empty if there were none.
  };

  void add_stronger(Connection& db, const CoveredRange& other);
  std::string digest_of(Connection& db, const std::string& rows, BlockRange blocks) const;

  const Chunk* chunk_;
  RangeSet fresh_;
  std::vector<Stronger> stronger_;
  std::vector<Cleared> cleared_;
  RangeSet purged_;  ///< Had rows of contracts that are no longer the factory's.
};

}  // namespace ethidx::store
