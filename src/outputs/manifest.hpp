#pragma once

#include <map>

#include "ethidx/model/block_range.hpp"
#include "new_file.hpp"

namespace ethidx::outputs {

/// What the database said of some blocks when they were written.
struct BlocksState {
  std::string verification;  ///< The weakest level among them.
  bool is_confirmed = false;
  int64_t last_change = 0;  ///< The newest row of `changes` that has rewritten any.
  /// Which streams had which of them, by a name that differs between databases. A new stream adds rows with
  /// no record in `changes`.
  std::map<std::string, RangeSet> streams;
};

struct ListedFile {
  BlockRange blocks;
  int64_t rows = 0;
  int64_t bytes = 0;
  BlocksState state;
  bool is_damaged = false;  ///< Its size on the disk is not `bytes`.
};

std::string file_name_of(BlockRange blocks);
/// By the names of its files. A folder that cannot be read has none.
RangeSet blocks_named_in(const std::filesystem::path& folder);

/// The file `_manifest.json`, which lists a folder's Parquet files.
class Manifest {
 public:
  /// Reads it, and forgets the files that are gone. Throws UsageError if the folder holds another
  /// selection of rows, or files that it does not list.
  Manifest(const LockedFolder& folder, std::string selection);

  /// Publishes the file and lists it, in place of any that starts at the same block. If that is cut off, the
  /// next reading undoes it.
  void add(NewFile& file, const ListedFile& listed);
  void save() const;

  std::map<BlockNumber, ListedFile> files;  ///< By their first block.

 private:
  void read();

  const LockedFolder& folder_;
  std::string selection_;
  std::string pending_;  ///< The name of a file that may exist, and is not listed yet.
};

}  // namespace ethidx::outputs
