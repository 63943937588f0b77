#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ethidx/base/bytes.hpp"
#include "ethidx/base/time.hpp"
#include "ethidx/model/block_range.hpp"
#include "ethidx/model/chain_family.hpp"

namespace ethidx {

/// What ethidx knows of a chain. The defaults suit one that it has never heard of.
struct Chain {
  ChainId id = 0;
  std::string name;
  Duration block_time{};  ///< Zero if it is not known.
  int64_t partition_blocks = 1'000'000;
  int64_t finality_depth = 256;  ///< Stands in where no endpoint has the `finalized` tag.
  /// How long finality may take. A chain that makes its blocks faster gets a greater depth from it.
  Duration finality_time = 30min;
  /// From this block on the chain follows Ethereum's rules, so a failed proof is the endpoint's fault.
  BlockNumber standard_from = max_block;
  /// Below this block, Polygon's state-sync logs lie outside the bloom and the receipts root.
  BlockNumber loose_state_sync_below = 0;

  [[nodiscard]] bool is_standard_at(BlockNumber block) const { return block >= standard_from; }
  /// State is synced in the first block of a sprint, which has been 64 blocks long and then 16.
  [[nodiscard]] bool may_have_loose_state_sync(BlockNumber block) const {
    return block < loose_state_sync_below && block % 16 == 0;
  }
  /// Whether it is one of six early blocks of Optimism that only repeat an earlier transaction. op-reth gives
  /// them without it.
  [[nodiscard]] bool is_replay(BlockNumber block) const;
  /// HyperEVM's system transactions lie outside the roots and the bloom, and only some clients list them.
  [[nodiscard]] bool has_system_transactions_outside_roots() const;
  /// Takes a block time that was read from headers, and gives the depth to suit. A chain that is known by
  /// name keeps its listed time if that is shorter, since an idle chain makes fewer blocks than it can.
  void set_block_time(Duration measured);
};

const std::vector<Chain>& known_chains();
std::optional<Chain> chain_named(std::string_view name);
Chain chain_with_id(ChainId id);

/// A block's identity.
struct BlockRef {
  BlockNumber number = 0;
  Hash32 hash{};
  Hash32 parent_hash{};
  int64_t timestamp_s = 0;

  bool operator==(const BlockRef&) const = default;
};

}  // namespace ethidx
