#pragma once

#include "ethidx/base/shared_set.hpp"
#include "rpc/node.hpp"

namespace ethidx::evm {

using BlocksByAccount = std::map<Address, RangeSet>;

struct FilteredTraces {
  BlockRange searched;  ///< It ends early where the endpoint's limits would make the calls too many.
  BlocksByAccount blocks;
  BlocksByAccount with_roots;  ///< Those of them in which the call is a transaction's own.
};

/// The blocks in which trace_filter finds each account as the sender or receiver of a call. Throws Refused,
/// for Service::trace_filter if the endpoint has none, or one that finds nothing.
FilteredTraces filter_traces(const Node& node, const SharedSet<Address>& accounts, BlockRange blocks);

/// Throws that too if one of the blocks has a transaction of an account, for which `found` lacks that block.
void require_none_left_out(const Node& node, const SharedSet<Address>& accounts, const FilteredTraces& found,
                           const RangeSet& blocks);

}  // namespace ethidx::evm
