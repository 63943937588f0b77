#pragma once

#include "ethidx/model/factory.hpp"
#include "ethidx/store/dataset.hpp"
#include "ethidx/store/write/chunk.hpp"

namespace ethidx::datasets {

/// Deletes the rows that no coverage vouches for, and returns whether there were any. A liar's rows outlast
/// its coverage, and one may have the key of another stream's true row.
bool delete_doubted_rows(pg::Connection& db, ChainId chain_id, BlockRange blocks);

/// Makes room in `events` for a chunk's rows in the blocks `fresh`, and tells which of them to copy.
class EventWrite {
 public:
  /// Deletes the stream's rows that no stronger coverage vouches for. `suspect` are the blocks that
  /// any stream has in doubt.
  EventWrite(pg::Connection& db, const store::Chunk& chunk, RangeSet fresh, RangeSet suspect);

  [[nodiscard]] bool takes(BlockNumber block, const LogBody& log) const;
  /// Call it after the copy, and before the new coverage is set.
  [[nodiscard]] store::Rewrite compare(pg::Connection& db) const;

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
    pg::Result deleted;
  };

  void add_stronger(pg::Connection& db, const store::CoveredRange& other);
  pg::Result query_own_rows(pg::Connection& db, const std::string& sql, BlockRange blocks,
                            const RangeSet& once_stored) const;

  const store::Chunk* chunk_;
  RangeSet fresh_;
  RangeSet suspect_;
  std::vector<Stronger> stronger_;
  std::vector<Cleared> cleared_;
  RangeSet purged_;  ///< Had rows of contracts that are no longer the factory's.
};

}  // namespace ethidx::datasets
