#pragma once

#include "ethidx/base/bytes.hpp"

namespace ethidx::evm {

/// The root of the Merkle-Patricia trie that holds each value under the RLP of its index.
Hash32 ordered_trie_root(std::span<const ByteView> values);

/// The same for the values that are left without those at `left_out`, which ascend.
Hash32 trie_root_without(std::span<const ByteView> values, std::span<const size_t> left_out);

/// The values that were written one after another into `bytes`.
std::vector<ByteView> cut_at(ByteView bytes, std::span<const size_t> ends);

}  // namespace ethidx::evm
