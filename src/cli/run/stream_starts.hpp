#pragma once

#include "config_names.hpp"
#include "ethidx/contracts/deployments.hpp"

namespace ethidx::cli {

/// The contracts whose deployment is the stream's.
SharedSet<Address> deployed_addresses(const StreamRequest& request);

/// The block for `--from deployment`. Throws Error, naming the flag to give, if it cannot be told.
BlockNumber deployment_of(const StreamRequest& request, bool is_dev, contracts::Deployments& deployments,
                          const chain::Tip& tip);

/// For a factory that is given no `from`. Nothing if it cannot be told.
std::optional<BlockNumber> deployment_if_known(const FactoryRule& factory,
                                               contracts::Deployments& deployments, const chain::Tip& tip);

/// The block from which a stream of `blocks` has its factory read. `find_deployment` is called only if the
/// user has not said.
BlockNumber factory_start(const StreamPlan& stream, BlockRange blocks,
                          const std::function<BlockRange(const RangeRequest&)>& resolve,
                          const std::function<std::optional<BlockNumber>()>& find_deployment);

}  // namespace ethidx::cli
