#pragma once

#include <mutex>

#include "ethidx/base/guarded.hpp"
#include "ethidx/base/time.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/model/verification.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

/// A number of blocks for each verification level, weakest first.
using BlocksByLevel = std::array<int64_t, verification_levels.size()>;

/// The blocks that one stream wants for one task, and what is stored of them.
struct StreamCoverage {
  /// A run of wanted blocks that are all missing, or all stored at one level.
  struct Piece {
    BlockRange blocks;
    std::optional<Verification> level;  ///< Their strongest; none for a gap.
  };

  /// One of the equal parts into which a coverage map cuts the stream's span.
  struct Segment {
    BlockRange blocks;
    BlocksByLevel covered_at{};
    int64_t missing = 0;
  };

  /// The stored blocks, by what vouches for them.
  struct Trust {
    int64_t proved = 0;     ///< By receipts.
    int64_t confirmed = 0;  ///< By a second endpoint.
    int64_t unconfirmed = 0;
  };

  struct Ranges {
    RangeSet wanted;
    RangeSet covered;
    RangeSet gaps;
  };

  ChainId chain_id = 0;
  int64_t stream_id = 0;
  std::string name;
  std::string task;
  std::vector<Piece> pieces;  ///< In order. There is at least one.
  BlocksByLevel covered_at{};
  int64_t unconfirmed = 0;  ///< Of those, the blocks that rest on one endpoint's word.
  int64_t missing = 0;
  int64_t gap_count = 0;

  [[nodiscard]] BlockRange span() const { return {pieces.front().blocks.from, pieces.back().blocks.to}; }
  [[nodiscard]] int64_t covered() const;
  [[nodiscard]] Trust trust() const;
  [[nodiscard]] Ranges ranges() const;
  /// The span, cut into at most `most` parts.
  [[nodiscard]] std::vector<Segment> segments(int64_t most) const;
};

/// Of every stream and task that wants blocks, by chain, name and task.
using Coverage = std::vector<StreamCoverage>;

/// Call it in a transaction.
Coverage read_coverage(pg::Connection& db);

/// Reads the coverage of every stream, and keeps it for a time that grows with the size of the table: a chain
/// that has long been followed through several endpoints has too many rows to read each second.
class CoverageCache {
 public:
  using Streams = std::shared_ptr<const Coverage>;

  Streams get(pg::Connection& db);

 private:
  struct Kept {
    Streams streams;
    Instant until;
  };

  std::mutex reading_;
  Guarded<Kept> kept_;
};

}  // namespace ethidx::query
