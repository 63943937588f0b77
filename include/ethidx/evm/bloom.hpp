#pragma once

#include "ethidx/model/filter.hpp"

namespace ethidx::evm {

using Bloom = std::array<uint8_t, 256>;

void add_to_bloom(Bloom& bloom, const LogBody& log);
bool is_empty(const Bloom& bloom);

/// A filter hashed once, to be tried on the blooms of many blocks.
class BloomQuery {
 public:
  explicit BloomQuery(const Filter& filter);

  /// False only if no log that matches the filter can be in the block.
  [[nodiscard]] bool allowed_by(const Bloom& bloom) const;

 private:
  using Bits = std::array<uint16_t, 3>;

  /// For each part of the filter that selects, the bits of each of its alternatives.
  std::vector<std::vector<Bits>> parts_;
};

}  // namespace ethidx::evm
