#pragma once

#include "ethidx/model/filter.hpp"
#include "rpc_client.hpp"

namespace ethidx::evm {

Call chain_id_call();
Call head_call();
/// `block` is a quantity or a tag.
Call header_call(std::string_view block);
Call header_call(const Hash32& block);
Call full_block_call(BlockNumber block);
Call receipts_call(const Hash32& block);
Call receipts_call(BlockNumber block);
Call transaction_receipt_call(const Hash32& transaction);
Call logs_call(BlockRange blocks, const Filter& filter);
Call logs_call(const Hash32& block, const Filter& filter);

/// A filter on an address that no contract has.
Filter matching_nothing();

/// A call for logs by hash that matches none. A node that lacks the block answers it with an error.
Call knows_block_call(const Hash32& block);

}  // namespace ethidx::evm
