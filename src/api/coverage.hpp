#pragma once

#include <mutex>

#include "ethidx/base/guarded.hpp"
#include "ethidx/base/time.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/model/verification.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::api {

/// The blocks that one stream wants for one task, and what is stored of them.
struct StreamCoverage {
  /// Wanted blocks that are alike.
  struct Piece {
    BlockRange blocks;
    std::optional<Verification> level;  ///< Their strongest; none for a gap.
  };

  ChainId chain_id = 0;
  int64_t stream_id = 0;
  std::string name;
  std::string task;
  std::vector<Piece> pieces;  ///< In order, and never none.
  std::array<int64_t, verification_levels.size()> covered_at{};
  int64_t unconfirmed = 0;  ///< Of those, the blocks that rest on one endpoint's word.
  int64_t missing = 0;
  int64_t gap_count = 0;

  [[nodiscard]] BlockRange span() const { return {pieces.front().blocks.from, pieces.back().blocks.to}; }
};

/// Reads the coverage of every stream, and keeps it for a time that grows with the size of the table: a chain
/// that has long been followed through several endpoints has too many rows to read each second.
class CoverageCache {
 public:
  using Streams = std::shared_ptr<const std::vector<StreamCoverage>>;

  Streams get(pg::Connection& db);

 private:
  struct Kept {
    Streams streams;
    Instant until;
  };

  std::mutex reading_;
  Guarded<Kept> kept_;
};

}  // namespace ethidx::api
