#include "column.hpp"

#include <bit>

#include "ethidx/base/errors.hpp"

namespace ethidx::outputs {
namespace {

using Type = ParquetColumn::Type;

// A page is compressed alone, so a larger one finds more repeats.
constexpr size_t page_bytes = 1 << 20;
constexpr int compression_level = 3;
// Bounds are in the footer, which a reader loads whole.
constexpr size_t longest_bound = 128;
constexpr int plain_encoding = 0;
constexpr int run_length_encoding = 3;

static_assert(std::endian::native == std::endian::little);

std::string plain_number(Type type, int64_t number) {
  const size_t size = type == Type::boolean ? 1 : type == Type::int32 ? sizeof(int32_t) : sizeof(int64_t);
  return {reinterpret_cast<const char*>(&number), size};
}

int physical_type(Type type) {
  constexpr int byte_array = 6;
  switch (type) {
    case Type::boolean: return 0;
    case Type::int32: return 1;
    case Type::int64:
    case Type::microseconds: return 2;
    default: return byte_array;
  }
}

}  // namespace

void ParquetColumn::describe(ThriftWriter& out) const {
  constexpr int optional = 1;
  constexpr int utf8 = 0;
  constexpr int timestamp_micros = 10;
  out.begin_item();
  out.i32(1, physical_type(type));
  out.i32(3, optional);
  out.binary(4, name);
  if (type == Type::text) out.i32(6, utf8);
  if (type == Type::microseconds) {
    out.i32(6, timestamp_micros);
    out.begin(10);
    out.begin(8);
    out.boolean(1, /*in UTC*/ true);
    out.begin(2);
    out.begin(/*microseconds*/ 2);
    for (int open = 0; open < 4; ++open) out.end();
  }
  out.end();
}

void ColumnChunk::add_null() {
  ++nulls_;
  count_row(false);
}

void ColumnChunk::add(int64_t number) {
  if (!number_bounds_) number_bounds_ = {number, number};
  number_bounds_ = {std::min(number_bounds_->first, number), std::max(number_bounds_->second, number)};
  if (column_->type == Type::boolean) {
    const int64_t bit = page_booleans_++ % 8;
    if (bit == 0) values_ += '\0';
    values_.back() = static_cast<char>(values_.back() | number << bit);
  } else {
    values_ += plain_number(column_->type, number);
  }
  count_row(true);
}

void ColumnChunk::add(std::string_view bytes) {
  has_long_text_ |= bytes.size() > longest_bound;
  if (!has_long_text_) {
    if (!text_bounds_) text_bounds_.emplace(bytes, bytes);
    if (bytes < text_bounds_->first) text_bounds_->first = bytes;
    if (bytes > text_bounds_->second) text_bounds_->second = bytes;
  }
  values_.append(plain_number(Type::int32, std::ssize(bytes))).append(bytes);
  count_row(true);
}

void ColumnChunk::count_row(bool is_present) {
  if (is_present != is_run_present_) end_run();
  is_run_present_ = is_present;
  ++run_rows_;
  ++page_rows_;
  ++rows_;
  if (values_.size() + presence_.size() >= page_bytes) end_page();
}

void ColumnChunk::end_run() {
  if (run_rows_ == 0) return;
  append_varint(presence_, run_rows_ << 1);
  presence_ += static_cast<char>(is_run_present_);
  run_rows_ = 0;
}

void ColumnChunk::end_page() {
  if (page_rows_ == 0) return;
  end_run();
  const std::string plain = plain_number(Type::int32, std::ssize(presence_)) + presence_ + values_;
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const size_t size = ZSTD_compressCCtx(compressor_, packed.data(), packed.size(), plain.data(), plain.size(),
                                        compression_level);
  if (ZSTD_isError(size) != 0) throw Error("cannot compress {}: {}", column_->name, ZSTD_getErrorName(size));

  const size_t start = pages_.size();
  ThriftWriter header(pages_);
  header.i32(1, /*a data page*/ 0);
  header.i32(2, std::ssize(plain));
  header.i32(3, static_cast<int64_t>(size));
  header.begin(5);
  header.i32(1, page_rows_);
  header.i32(2, plain_encoding);
  header.i32(3, run_length_encoding);
  header.i32(4, run_length_encoding);
  header.end();
  header.end();
  plain_bytes_ += static_cast<int64_t>(pages_.size() - start + plain.size());
  pages_.append(packed, 0, size);
  presence_.clear();
  values_.clear();
  page_rows_ = page_booleans_ = 0;
}

std::string_view ColumnChunk::finish() {
  end_page();
  return pages_;
}

void ColumnChunk::describe(ThriftWriter& out, int64_t offset) const {
  constexpr int zstd = 6;
  out.begin_item();
  out.i64(2, offset);
  out.begin(3);
  out.i32(1, physical_type(column_->type));
  out.list(2, ThriftWriter::i32_type, 2);
  for (const int encoding : {plain_encoding, run_length_encoding}) out.item(encoding);
  out.list(3, ThriftWriter::binary_type, 1);
  out.item(column_->name);
  out.i32(4, zstd);
  out.i64(5, rows_);
  out.i64(6, plain_bytes_);
  out.i64(7, std::ssize(pages_));
  out.i64(9, offset);
  out.begin(12);
  out.i64(3, nulls_);
  if (number_bounds_) {
    out.binary(5, plain_number(column_->type, number_bounds_->second));
    out.binary(6, plain_number(column_->type, number_bounds_->first));
  } else if (text_bounds_ && !has_long_text_) {
    out.binary(5, text_bounds_->second);
    out.binary(6, text_bounds_->first);
  }
  for (int open = 0; open < 3; ++open) out.end();
}

}  // namespace ethidx::outputs
