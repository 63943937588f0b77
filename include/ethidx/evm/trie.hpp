#pragma once

#include "ethidx/base/bytes.hpp"

namespace ethidx::evm {

/// The root of the Merkle-Patricia trie that holds each value under the RLP of its index.
Hash32 ordered_trie_root(std::span<const ByteView> values);

/// The values that were written one after another into `bytes`.
std::vector<ByteView> cut_at(ByteView bytes, std::span<const size_t> ends);

}  // namespace ethidx::evm
