#pragma once

#include <optional>
#include <span>
#include <string>

#include "ethidx/abi/type.hpp"
#include "ethidx/base/bytes.hpp"

// The values that take one word.
namespace ethidx::abi {

using Word = std::span<const uint8_t, word_size>;

inline Word word_at(ByteView data, size_t position) {
  return data.subspan(position).first<word_size>();
}

/// How many of the first bytes equal `filler`.
size_t count_leading(ByteView bytes, uint8_t filler);

inline bool is_zero(ByteView bytes) {
  return count_leading(bytes, 0) == bytes.size();
}

/// The word as an offset or a length, unless it is too large for any log.
std::optional<size_t> read_size(Word word);

/// Whether the bytes that the type leaves unused are what an encoder puts there.
bool is_clean(const Type& type, Word word);

/// Appends the value as a parameter is spelled.
void append_word(std::string& out, const Type& type, Word word);

}  // namespace ethidx::abi
