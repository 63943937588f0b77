#include "ethidx/evm/trie.hpp"

#include <algorithm>
#include <bit>
#include <utility>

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

/// Hashes all the leaves together, and then walks them in key order, so no tree is built: one buffer holds
/// the nodes from the root down, and each is replaced by its hash as it ends. RLP keys are never prefixes of
/// one another, so no branch has a value.
class TrieHasher {
 public:
  explicit TrieHasher(std::span<const ByteView> values) : values_(values) {}

  Hash32 root() {
    hash_leaves();
    if (values_.size() == 1) return leaf_hashes_.front();
    values_.empty() ? rlp_.bytes({}) : write_node(0, values_.size(), 0);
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

  [[nodiscard]] size_t shared_nibbles(size_t rank, size_t other) const {
    return static_cast<size_t>(std::countl_zero(key_at(rank).bits ^ key_at(other).bits)) / 4;
  }

  /// A leaf hangs from the branch at which its key parts from the nearer of its neighbours.
  void hash_leaves() {
    std::vector<size_t> ends;
    ends.reserve(values_.size());
    for (size_t rank = 0; rank < values_.size(); ++rank) {
      const size_t depth = std::max(rank == 0 ? 0 : shared_nibbles(rank, rank - 1) + 1,
                                    rank + 1 == values_.size() ? 0 : shared_nibbles(rank, rank + 1) + 1);
      const size_t mark = rlp_.begin_list();
      write_path(key_at(rank), depth, key_at(rank).nibbles);
      rlp_.bytes(values_[index_at(rank)]);
      rlp_.end_list(mark);
      ends.push_back(buffer_.size());
    }
    leaf_bytes_ = std::exchange(buffer_, {});
    leaves_ = cut_at(leaf_bytes_, ends);
    leaf_hashes_ = keccak256_each(leaves_);
  }

  /// The node for the several ranks [begin, end), whose keys agree in their first `depth` nibbles.
  void write_node(size_t begin, size_t end, size_t depth) {
    const size_t shared = shared_nibbles(begin, end - 1);
    const size_t mark = rlp_.begin_list();
    if (shared > depth) {
      write_path(key_at(begin), depth, shared);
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
    if (end - begin == 1)
      return leaves_[begin].size() < sizeof(Hash32) ? rlp_.raw(leaves_[begin])
                                                    : rlp_.bytes(leaf_hashes_[begin]);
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
  Bytes leaf_bytes_;
  std::vector<ByteView> leaves_;
  std::vector<Hash32> leaf_hashes_;
  Bytes buffer_;
  RlpWriter rlp_{buffer_};
};

}  // namespace

Hash32 trie_root_without(std::span<const ByteView> values, std::span<const size_t> left_out) {
  std::vector<ByteView> kept;
  for (size_t index = 0; index < values.size(); ++index) {
    if (!std::ranges::binary_search(left_out, index)) kept.push_back(values[index]);
  }
  return ordered_trie_root(kept);
}

std::vector<ByteView> cut_at(ByteView bytes, std::span<const size_t> ends) {
  std::vector<ByteView> parts;
  parts.reserve(ends.size());
  for (size_t start = 0; const size_t end : ends) {
    parts.push_back(bytes.subspan(start, end - start));
    start = end;
  }
  return parts;
}

Hash32 ordered_trie_root(std::span<const ByteView> values) {
  return TrieHasher(values).root();
}

}  // namespace ethidx::evm
