#pragma once

#include <zstd.h>

#include <optional>

#include "thrift.hpp"

// The numbers of fields and of enums in this folder are those of parquet.thrift in apache/parquet-format.
namespace ethidx::outputs {

struct ParquetColumn {
  enum class Type { boolean, int32, int64, microseconds, bytes, text };

  std::string name;
  Type type = Type::text;

  /// Writes its SchemaElement. Every column may be null.
  void describe(ThriftWriter& out) const;
};

/// One column's values in one row group, as compressed pages.
class ColumnChunk {
 public:
  ColumnChunk(const ParquetColumn& column, ZSTD_CCtx* compressor)
      : column_(&column), compressor_(compressor) {}

  void add_null();
  /// For booleans and times too.
  void add(int64_t number);
  void add(std::string_view bytes);

  [[nodiscard]] size_t compressed_bytes() const { return pages_.size(); }
  [[nodiscard]] int64_t plain_bytes() const { return plain_bytes_; }
  /// Ends the last page, and returns them all.
  std::string_view finish();
  /// Writes its ColumnChunk, for pages that start at `offset` in the file.
  void describe(ThriftWriter& out, int64_t offset) const;

 private:
  void count_row(bool is_present);
  void end_run();
  void end_page();

  const ParquetColumn* column_;
  ZSTD_CCtx* compressor_;
  std::string pages_;
  int64_t plain_bytes_ = 0;
  int64_t rows_ = 0;
  int64_t nulls_ = 0;
  std::optional<std::pair<int64_t, int64_t>> number_bounds_;
  std::optional<std::pair<std::string, std::string>> text_bounds_;
  bool has_long_text_ = false;

  // The open page. `presence_` has runs of rows that are all null, or all not.
  std::string presence_;
  std::string values_;
  int64_t page_rows_ = 0;
  int64_t page_booleans_ = 0;
  uint64_t run_rows_ = 0;
  bool is_run_present_ = false;
};

}  // namespace ethidx::outputs
