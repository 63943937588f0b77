#pragma once

#include <string>

#include "ethidx/base/hex.hpp"

namespace ethidx::pg {

/// Rows in PostgreSQL's binary COPY format, less its header and trailer.
class CopyBuffer {
 public:
  void begin_row(int16_t columns) { put(__builtin_bswap16(static_cast<uint16_t>(columns))); }
  void nulls(size_t count = 1) { bytes_.append(count * sizeof(int32_t), '\xff'); }

  void integer(int32_t value) {
    length(sizeof value);
    put(__builtin_bswap32(static_cast<uint32_t>(value)));
  }

  void bigint(int64_t value) {
    length(sizeof value);
    put(__builtin_bswap64(static_cast<uint64_t>(value)));
  }

  void timestamp(int64_t unix_seconds) {
    constexpr int64_t postgres_epoch_s = 946'684'800;
    bigint((unix_seconds - postgres_epoch_s) * 1'000'000);
  }

  /// Serves text and bytea.
  void text(std::string_view value) {
    length(value.size());
    bytes_.append(value);
  }

  void hex(ByteView value) {
    length(2 + 2 * value.size());
    append_hex(bytes_, value);
  }

  void boolean(bool value) { text(std::string_view(value ? "\1" : "\0", 1)); }
  void jsonb(std::string_view json);
  /// An unsigned number, big-endian.
  void numeric(std::array<uint8_t, 32> number);
  void integers(std::span<const int32_t> values);

  void reserve(size_t bytes) { bytes_.reserve(bytes); }
  [[nodiscard]] std::string_view view() const { return bytes_; }

 private:
  void length(size_t bytes) { put(__builtin_bswap32(static_cast<uint32_t>(bytes))); }

  template <class Word>
  void put(Word big_endian) {
    bytes_.append(reinterpret_cast<const char*>(&big_endian), sizeof big_endian);
  }

  std::string bytes_;
};

}  // namespace ethidx::pg
