#pragma once

#include "rpc/node.hpp"

namespace ethidx::evm {

/// For a block whose header suggests logs, and in which a search found none: whether the header is at fault
/// rather than the endpoint. Other chains' blooms may have bits of reverted logs, or of other blocks.
bool has_false_bloom(const Node& node, const Header& header);

}  // namespace ethidx::evm
