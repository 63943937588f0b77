#pragma once

#include "ethidx/base/bytes.hpp"

namespace ethidx {

/// Keccak-256 with the original padding, which is not SHA3-256.
Hash32 keccak256(ByteView bytes);

inline Hash32 keccak256(std::string_view text) {
  return keccak256(as_bytes(text));
}

/// The hash of each. Where the processor has wide vectors, this is several times faster than one by one.
std::vector<Hash32> keccak256_each(std::span<const ByteView> inputs);

}  // namespace ethidx
