#pragma once

#include <vector>

#include "ethidx/abi/decode.hpp"

namespace ethidx::abi {

/// How far the reading of a log's data has come.
struct Cursor {
  size_t position = 0;      ///< Where the latest claim ended, and so where the next canonical one starts.
  size_t empty_values = 0;  ///< Those such as `()`, which claim no bytes and are limited by count.

  bool operator==(const Cursor&) const = default;
};

/// Reads values from a log's data. Every byte is claimed before it is read and can be claimed only once, so
/// offsets that loop or overlap are refused and the work is linear in the size of the data.
class DataReader {
 public:
  /// With no `out`, values are only checked.
  DataReader(ByteView data, Fit fit, std::string* out, Cursor cursor = {});

  [[nodiscard]] bool claim(size_t start, size_t size);
  /// Appends the parameter whose head, already claimed, is at `head`.
  [[nodiscard]] bool read_parameter(const Type& type, size_t head);

  [[nodiscard]] Cursor cursor() const { return cursor_; }
  [[nodiscard]] bool is_all_explained() const;

 private:
  /// A member's offset counts from `base`. Inside an array or a tuple, `in_json`, scalars are quoted.
  bool read_member(const Type& type, size_t base, size_t head, bool in_json);
  bool read_value(const Type& type, size_t start, bool in_json);
  bool read_word(const Type& type, size_t start, bool in_json);
  bool read_bytes(const Type& type, size_t start, bool in_json);
  bool read_members(const Type& type, size_t start, size_t count);
  std::optional<size_t> claim_length(size_t start);
  void write_bytes(const Type& type, ByteView bytes, bool in_json);
  void write(char mark);

  ByteView data_;
  Fit fit_;
  std::string* out_;
  Cursor cursor_;
  std::vector<bool> claimed_;  // Only when tolerant: canonical claims follow one another.
};

}  // namespace ethidx::abi
