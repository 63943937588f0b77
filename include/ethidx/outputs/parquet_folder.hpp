#pragma once

#include <filesystem>

#include "ethidx/store/dataset.hpp"

namespace ethidx::outputs {

/// Rows of one table and chain.
struct ParquetSource {
  ChainId chain_id = 0;
  const store::Table* table = nullptr;
  std::string condition;      ///< SQL that is true for them.
  std::string selection;      ///< The same for the same filters, whatever the range.
  bool has_all_rows = false;  ///< No filter narrows it, so the task's other tables are written too.
  RangeSet blocks;            ///< Those that are final, and of which all such rows are stored.

  int64_t most_files = INT64_MAX;
  /// A file with fewer rows is replaced by one that has the next blocks too.
  int64_t grows_files_under = 0;
  std::function<void(BlockRange)> before_growing;
  /// The final blocks that are stored or are being fetched. A file of those is not called outdated meanwhile.
  RangeSet awaited;
};

/// One part of `ParquetSource::selection`. `details` is what else tells it from others.
std::string selection_name(const store::Selection& selection, std::string_view details = " ");

struct ParquetOutcome {
  std::filesystem::path folder;
  std::string row_noun;
  int64_t written_files = 0;
  int64_t written_rows = 0;
  int64_t kept_files = 0;
  bool has_more = false;  ///< It stopped at `most_files`.
  RangeSet current;       ///< The blocks of the files that have all that the database has of them.
  /// The blocks of the files that have changed since, and that the source cannot replace. They are kept.
  RangeSet outdated;
};

/// The blocks for which the table, and each other table of its task, has a file. It goes by their names.
RangeSet blocks_with_files(const std::filesystem::path& root, ChainId chain_id, const store::Table& table);

/// Brings `ROOT/TASK/chain_id=N` up to date, and any other table's folder: it writes the blocks that no file
/// has, and those files again whose rows may have changed. `db` must be in a transaction with one snapshot.
std::vector<ParquetOutcome> write_parquet_folders(pg::Connection& db, const std::filesystem::path& root,
                                                  const ParquetSource& source);

}  // namespace ethidx::outputs
