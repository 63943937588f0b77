#include "ethidx/evm/bloom.hpp"

#include <algorithm>

#include "ethidx/base/keccak.hpp"

namespace ethidx::evm {
namespace {

using Bits = std::array<uint16_t, 3>;

Bits bits_of(ByteView value) {
  const Hash32 hash = keccak256(value);
  Bits bits{};
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = (hash[2 * i] << 8 | hash[2 * i + 1]) & 0x7ff;
  return bits;
}

size_t byte_of(uint16_t bit) {
  return sizeof(Bloom) - 1 - bit / 8;
}

uint8_t mask_of(uint16_t bit) {
  return 1 << bit % 8;
}

void add(Bloom& bloom, ByteView value) {
  for (const uint16_t bit : bits_of(value)) bloom[byte_of(bit)] |= mask_of(bit);
}

bool has_all(const Bloom& bloom, const Bits& bits) {
  return std::all_of(bits.begin(), bits.end(),
                     [&](uint16_t bit) { return bloom[byte_of(bit)] & mask_of(bit); });
}

template <class Value>
void add_part(std::vector<std::vector<Bits>>& parts, const SharedSet<Value>& alternatives) {
  if (alternatives.empty()) return;
  std::vector<Bits>& part = parts.emplace_back();
  part.reserve(alternatives.size());
  for (const Value& value : alternatives) part.push_back(bits_of(value));
}

}  // namespace

void add_to_bloom(Bloom& bloom, const LogBody& log) {
  add(bloom, log.address);
  for (const Hash32& topic : log.topics()) add(bloom, topic);
}

bool is_empty(const Bloom& bloom) {
  return bloom == Bloom{};
}

BloomQuery::BloomQuery(const Filter& filter) {
  add_part(parts_, filter.addresses);
  for (const auto& alternatives : filter.topics) add_part(parts_, alternatives);
  add_part(parts_, filter.accounts);
  for (const Address& account : filter.accounts) parts_.back().push_back(bits_of(as_topic(account)));
}

bool BloomQuery::allowed_by(const Bloom& bloom) const {
  const auto has_one = [&](const std::vector<Bits>& part) {
    return std::any_of(part.begin(), part.end(), [&](const Bits& bits) { return has_all(bloom, bits); });
  };
  return !is_empty(bloom) && std::all_of(parts_.begin(), parts_.end(), has_one);
}

}  // namespace ethidx::evm
