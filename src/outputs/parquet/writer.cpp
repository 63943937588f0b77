#include "writer.hpp"

namespace ethidx::outputs {
namespace {

constexpr std::string_view parquet_magic = "PAR1";
// A reader skips whole groups by their bounds, and gives each to one thread.
constexpr int64_t most_group_rows = 250'000;
constexpr size_t most_group_bytes = 32 << 20;

}  // namespace

ParquetWriter::ParquetWriter(NewFile& file, const std::vector<ParquetColumn>& columns)
    : file_(file), columns_(columns) {
  file_.write(parquet_magic);
  for (const ParquetColumn& column : columns_) chunks_.emplace_back(column, compressor_.get());
}

void ParquetWriter::end_row() {
  ++rows_;
  size_t bytes = 0;
  for (const ColumnChunk& chunk : chunks_) bytes += chunk.compressed_bytes();
  if (++group_rows_ >= most_group_rows || bytes >= most_group_bytes) end_group();
}

void ParquetWriter::end_group() {
  if (group_rows_ == 0) return;
  ThriftWriter group(group_descriptions_);
  group.list(1, ThriftWriter::struct_type, chunks_.size());
  int64_t plain_bytes = 0;
  for (size_t i = 0; i < chunks_.size(); ++i) {
    const int64_t offset = file_.size();
    file_.write(chunks_[i].finish());
    chunks_[i].describe(group, offset);
    plain_bytes += chunks_[i].plain_bytes();
    chunks_[i] = {columns_[i], compressor_.get()};
  }
  group.i64(2, plain_bytes);
  group.i64(3, group_rows_);
  group.end();
  group_rows_ = 0;
  ++groups_;
}

void ParquetWriter::finish() {
  end_group();
  std::string footer;
  ThriftWriter out(footer);
  out.i32(1, /*version*/ 1);
  out.list(2, ThriftWriter::struct_type, 1 + columns_.size());
  out.begin_item();
  out.binary(4, "schema");
  out.i32(5, std::ssize(columns_));
  out.end();
  for (const ParquetColumn& column : columns_) column.describe(out);
  out.i64(3, rows_);
  out.list(4, ThriftWriter::struct_type, groups_);
  footer += group_descriptions_;
  out.binary(6, "ethidx");
  // Readers ignore the bounds of a column unless it says that it has its type's usual order.
  out.list(7, ThriftWriter::struct_type, columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    out.begin_item();
    out.begin(1);
    out.end();
    out.end();
  }
  out.end();
  const auto size = static_cast<uint32_t>(footer.size());
  file_.write(footer.append(reinterpret_cast<const char*>(&size), sizeof size).append(parquet_magic));
}

}  // namespace ethidx::outputs
