#pragma once

#include "rpc/node.hpp"

namespace ethidx::evm {

/// Passes on the receipts of each block, once it is clear that the endpoint holds them. They are not yet
/// proved.
void read_receipts(const Node& node, const std::vector<const Header*>& blocks, int64_t per_request,
                   const std::function<void(const Header&, Receipts)>& on_block,
                   Detail detail = Detail::logs);

/// The block's logs from its receipts: asked for together, or where the endpoint cannot do that, one by one.
std::vector<Log> logs_from_receipts(const Node& node, const Header& header);

}  // namespace ethidx::evm
