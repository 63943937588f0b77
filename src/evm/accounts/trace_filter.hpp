#pragma once

#include "ethidx/base/shared_set.hpp"
#include "rpc/node.hpp"

namespace ethidx::evm {

using BlocksByAccount = std::map<Address, RangeSet>;

struct FilteredTraces {
  BlockRange searched;  ///< It ends early where the endpoint's limits would make the calls too many.
  BlocksByAccount blocks;
};

/// The blocks in which trace_filter finds each account as the sender or receiver of a call, or with
/// `only_roots` of a transaction. Throws Refused, for Service::trace_filter if the endpoint has none.
FilteredTraces filter_traces(const Node& node, const SharedSet<Address>& accounts, BlockRange blocks,
                             bool only_roots);

}  // namespace ethidx::evm
