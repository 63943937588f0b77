#pragma once

#include "parse/block_data.hpp"

namespace ethidx::evm {

// Where particular chains and their honest clients depart from Ethereum's rules.

constexpr int32_t polygon_state_sync_type = 0x7f;

bool has_state_sync(const Chain& chain);

/// The made-up transaction under which Polygon files the block's state-sync logs, if it can have any that no
/// bloom or root covers.
std::optional<Hash32> state_sync_transaction(const Chain& chain, const BlockRef& block);
/// `logs` are all those of the block, in order.
std::span<const Log> without_state_sync(const Chain& chain, const Header& header, std::span<const Log> logs);

/// Whether withdrawals are paid in the chain's own coin. On Gnosis they are paid in a token.
bool pays_withdrawals_in_coin(const Chain& chain);
/// Whether `withdrawalsRoot` is known to be the root of the block's withdrawals. OP chains have none, and put
/// another root there.
bool commits_to_withdrawals(const Chain& chain);

/// Arbitrum One traces the blocks of its first design only under another name.
std::string_view flat_trace_method(const Chain& chain, BlockNumber block);

/// Anvil hashes a blob transaction's sidecar, which no call gives, into the transactions root.
bool has_sidecars_in_root(const Chain& chain);

/// Whether the block's receipts commit to state roots, which reth and Erigon do not keep.
bool commits_to_state_roots(const Chain& chain, const Header& header);

bool settles_earlier_blocks(const Chain& chain, const Header& header);

/// Whether the bloom is known not to be that of the block's own logs.
bool has_unreliable_bloom(const Chain& chain, const Header& header);

/// Whether the header suggests that its block has logs.
bool suggests_logs(const Chain& chain, const Header& header);

/// Makes the header that of an empty block, if its only transaction is a replay that the endpoint leaves out.
void clear_if_replay_is_left_out(const Chain& chain, Header& header);

}  // namespace ethidx::evm
