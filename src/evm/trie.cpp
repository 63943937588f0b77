#include "ethidx/evm/trie.hpp"

#include <algorithm>
#include <bit>

#include "ethidx/base/keccak.hpp"
#include "ethidx/evm/rlp.hpp"

namespace ethidx::evm {
namespace {

/// The RLP of an index, from the top of a word down. Seven bytes of index are more than memory can hold.
struct Key {
  uint64_t bits = 0;
  size_t nibbles = 2;

  [[nodiscard]] uint8_t nibble(size_t at) const { return static_cast<uint8_t>(bits >> (60 - 4 * at)) & 0xf; }
};

Key key_of(uint64_t index) {
  if (index > 0 && index < 0x80) return {.bits = index << 56};
  const size_t length = (71 - static_cast<size_t>(std::countl_zero(index))) / 8;
  return {.bits = (0x80 + length) << 56 | index << (56 - 8 * length), .nibbles = 2 + 2 * length};
}

/// Walks the values in key order, so no tree is built: one buffer holds the nodes from the root to the
/// current leaf, and each is replaced by its hash as it ends. RLP keys are never prefixes of one another,
/// so no branch has a value.
class TrieHasher {
 public:
  explicit TrieHasher(std::span<const ByteView> values) : values_(values) {}

  Hash32 root() {
    if (values_.empty()) {
      rlp_.bytes({});
    } else {
      write_node(0, values_.size(), 0);
    }
    return keccak256(buffer_);
  }

 private:
  /// Index 0 encodes as 0x80, so it sorts after 1 to 127.
  [[nodiscard]] size_t index_at(size_t rank) const {
    const size_t rank_of_zero = std::min<size_t>(values_.size() - 1, 0x7f);
    if (rank == rank_of_zero) return 0;
    return rank < rank_of_zero ? rank + 1 : rank;
  }

  [[nodiscard]] Key key_at(size_t rank) const { return key_of(index_at(rank)); }

  /// The node for ranks [begin, end), whose keys agree in their first `depth` nibbles.
  void write_node(size_t begin, size_t end, size_t depth) {
    const Key first = key_at(begin);
    const size_t shared = static_cast<size_t>(std::countl_zero(first.bits ^ key_at(end - 1).bits)) / 4;
    const size_t mark = rlp_.begin_list();
    if (end - begin == 1) {
      write_path(first, depth, first.nibbles);
      rlp_.bytes(values_[index_at(begin)]);
    } else if (shared > depth) {
      write_path(first, depth, shared);
      write_child(begin, end, shared);
    } else {
      write_branches(begin, end, depth);
    }
    rlp_.end_list(mark);
  }

  void write_branches(size_t begin, size_t end, size_t depth) {
    for (uint8_t nibble = 0; nibble < 16; ++nibble) {
      size_t stop = begin;
      while (stop < end && key_at(stop).nibble(depth) == nibble) ++stop;
      write_child(begin, stop, depth + 1);
      begin = stop;
    }
    rlp_.bytes({});
  }

  /// A node shorter than a hash is embedded in its parent.
  void write_child(size_t begin, size_t end, size_t depth) {
    if (begin == end) return rlp_.bytes({});
    const size_t start = buffer_.size();
    write_node(begin, end, depth);
    const ByteView node = ByteView(buffer_).subspan(start);
    if (node.size() < sizeof(Hash32)) return;
    const Hash32 hash = keccak256(node);
    buffer_.resize(start);
    rlp_.bytes(hash);
  }

  /// Nibbles [from, to) in hex-prefix form, flagged as a leaf's if they end the key.
  void write_path(const Key& key, size_t from, size_t to) {
    std::array<uint8_t, sizeof(key.bits) + 1> path{};
    path[0] = to == key.nibbles ? 0x20 : 0;
    if ((to - from) % 2 == 1) path[0] |= 0x10 | key.nibble(from++);
    size_t size = 1;
    for (; from < to; from += 2) path[size++] = key.nibble(from) << 4 | key.nibble(from + 1);
    rlp_.bytes({path.data(), size});
  }

  std::span<const ByteView> values_;
  Bytes buffer_;
  RlpWriter rlp_{buffer_};
};

}  // namespace

Hash32 ordered_trie_root(std::span<const ByteView> values) {
  return TrieHasher(values).root();
}

}  // namespace ethidx::evm
