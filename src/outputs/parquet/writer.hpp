#pragma once

#include <memory>

#include "column.hpp"
#include "new_file.hpp"

namespace ethidx::outputs {

/// Writes a flat Parquet file, and holds one row group in memory at a time.
class ParquetWriter {
 public:
  /// The columns must outlive it.
  ParquetWriter(NewFile& file, const std::vector<ParquetColumn>& columns);

  /// Add one value to each, and then call `end_row`.
  ColumnChunk& operator[](size_t column) { return chunks_[column]; }
  void end_row();
  void finish();

  [[nodiscard]] int64_t rows() const { return rows_; }

 private:
  void end_group();

  NewFile& file_;
  const std::vector<ParquetColumn>& columns_;
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> compressor_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::vector<ColumnChunk> chunks_;
  int64_t rows_ = 0;
  int64_t group_rows_ = 0;
  size_t groups_ = 0;
  std::string group_descriptions_;
};

}  // namespace ethidx::outputs
