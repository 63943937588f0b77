#pragma once

#include "ethidx/base/bytes.hpp"

namespace ethidx::evm {

/// The root of the Merkle-Patricia trie that holds each value under the RLP of its index.
Hash32 ordered_trie_root(std::span<const ByteView> values);

}  // namespace ethidx::evm
