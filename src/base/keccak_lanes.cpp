// Keccak-256 of eight inputs at once, each in its own lane of a vector.
#include <bit>
#include <utility>

#include "ethidx/base/keccak.hpp"

namespace ethidx {

#ifdef __x86_64__
namespace {

constexpr size_t lane_count = 8;
constexpr size_t rate_bytes = 136;
constexpr size_t state_words = 25;
constexpr size_t round_count = 24;

using Lanes = uint64_t __attribute__((vector_size(8 * lane_count)));

// Code for a narrower processor would align it less.
struct alignas(sizeof(Lanes)) Sponge {
  std::array<Lanes, state_words> words{};
};

// FIPS 202, section 3.2.5.
constexpr auto round_constants = [] {
  std::array<uint64_t, round_count> constants{};
  unsigned shift_register = 1;
  for (uint64_t& constant : constants) {
    for (int bit = 0; bit < 7; ++bit) {
      constant |= uint64_t{shift_register & 1} << ((1 << bit) - 1);
      shift_register = (shift_register << 1 ^ (shift_register >> 7) * 0x71) & 0xff;
    }
  }
  return constants;
}();

// FIPS 202, section 3.2.2.
constexpr auto rotations = [] {
  std::array<size_t, state_words> offsets{};
  for (size_t step = 0, x = 1, y = 0; step < round_count; ++step) {
    offsets[x + 5 * y] = (step + 1) * (step + 2) / 2 % 64;
    x = std::exchange(y, (2 * x + 3 * y) % 5);
  }
  return offsets;
}();

// Unrolled, the indexes and rotations are constants and the state stays in registers.
[[gnu::always_inline]] inline void permute(Sponge& sponge) {
  std::array<Lanes, state_words>& words = sponge.words;
  for (const uint64_t constant : round_constants) {
    std::array<Lanes, 5> parity;
    std::array<Lanes, state_words> moved;
#pragma GCC unroll 5
    for (size_t x = 0; x < 5; ++x)
      parity[x] = words[x] ^ words[x + 5] ^ words[x + 10] ^ words[x + 15] ^ words[x + 20];
#pragma GCC unroll 25
    for (size_t at = 0; at < state_words; ++at) {
      const size_t x = at % 5;
      const size_t y = at / 5;
      const Lanes right = parity[(x + 1) % 5];
      const Lanes mixed = words[at] ^ parity[(x + 4) % 5] ^ (right << 1 | right >> 63);
      moved[y + 5 * ((2 * x + 3 * y) % 5)] = mixed << rotations[at] | mixed >> ((64 - rotations[at]) % 64);
    }
#pragma GCC unroll 25
    for (size_t at = 0; at < state_words; ++at) {
      const size_t row = at - at % 5;
      words[at] = moved[at] ^ (~moved[row + (at + 1) % 5] & moved[row + (at + 2) % 5]);
    }
    words[0] ^= constant;
  }
}

[[gnu::target("avx512f")]] void permute_by_avx512(Sponge& sponge) {
  permute(sponge);
}

[[gnu::target("avx2")]] void permute_by_avx2(Sponge& sponge) {
  permute(sponge);
}

/// Takes one block off `rest`. Returns whether that was the last, which has the padding.
bool absorb(Sponge& sponge, size_t lane, ByteView& rest) {
  const bool is_last = rest.size() < rate_bytes;
  std::array<uint8_t, rate_bytes> block{};
  std::ranges::copy(rest.first(std::min(rest.size(), rate_bytes)), block.begin());
  if (is_last) {
    block[rest.size()] ^= 0x01;
    block.back() ^= 0x80;
  } else {
    rest = rest.subspan(rate_bytes);
  }
  const auto words = std::bit_cast<std::array<uint64_t, rate_bytes / 8>>(block);
  for (size_t at = 0; at < words.size(); ++at) sponge.words[at][lane] ^= words[at];
  return is_last;
}

/// Leaves the lane empty for its next input.
Hash32 squeeze(Sponge& sponge, size_t lane) {
  const auto& words = sponge.words;
  const std::array<uint64_t, 4> first{words[0][lane], words[1][lane], words[2][lane], words[3][lane]};
  for (Lanes& word : sponge.words) word[lane] = 0;
  return std::bit_cast<Hash32>(first);
}

/// A lane takes the next input as soon as it is free, so that a long one holds up no other.
std::vector<Hash32> hash_in_lanes(std::span<const ByteView> inputs, void (*permute_all)(Sponge&)) {
  struct Work {
    Hash32* hash = nullptr;
    ByteView rest;
    bool ends = false;
  };
  std::vector<Hash32> hashes(inputs.size());
  std::array<Work, lane_count> lanes{};
  Sponge sponge;
  for (size_t begun = 0, done = 0; done < inputs.size();) {
    for (size_t lane = 0; lane < lane_count; ++lane) {
      Work& work = lanes[lane];
      if (work.hash == nullptr && begun < inputs.size()) {
        work = {&hashes[begun], inputs[begun]};
        ++begun;
      }
      if (work.hash != nullptr) work.ends = absorb(sponge, lane, work.rest);
    }
    permute_all(sponge);
    for (size_t lane = 0; lane < lane_count; ++lane) {
      if (!lanes[lane].ends) continue;
      *std::exchange(lanes[lane], {}).hash = squeeze(sponge, lane);
      ++done;
    }
  }
  return hashes;
}

}  // namespace
#endif

std::vector<Hash32> keccak256_each(std::span<const ByteView> inputs) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return hash_in_lanes(inputs, permute_by_avx512);
  if (__builtin_cpu_supports("avx2")) return hash_in_lanes(inputs, permute_by_avx2);
#endif
  std::vector<Hash32> hashes;
  hashes.reserve(inputs.size());
  for (const ByteView input : inputs) hashes.push_back(keccak256(input));
  return hashes;
}

}  // namespace ethidx
