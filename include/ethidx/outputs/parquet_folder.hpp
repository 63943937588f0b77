#pragma once

#include <filesystem>

#include "ethidx/store/dataset.hpp"

namespace ethidx::outputs {

/// Rows of one table and chain.
struct ParquetSource {
  ChainId chain_id = 0;
  const store::Table* table = nullptr;
  std::string condition;  ///< SQL that is true for them.
  std::string selection;  ///< The same for the same filters, whatever the range.
  RangeSet blocks;        ///< Those that are final, and of which all such rows are stored.
};

struct ParquetOutcome {
  std::filesystem::path folder;
  int64_t written_files = 0;
  int64_t written_rows = 0;
  int64_t kept_files = 0;
  /// The blocks of the files that have changed since, and that the source cannot replace. They are kept.
  RangeSet outdated;
};

/// Brings `ROOT/TASK/chain_id=N` up to date: it writes the blocks that no file has, and those files again
/// whose rows may have changed. `db` must be in a transaction with one snapshot.
ParquetOutcome write_parquet_folder(pg::Connection& db, const std::filesystem::path& root,
                                    const ParquetSource& source);

}  // namespace ethidx::outputs
