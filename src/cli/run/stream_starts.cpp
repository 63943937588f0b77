#include "stream_starts.hpp"

#include "ethidx/base/log.hpp"

namespace ethidx::cli {

SharedSet<Address> deployed_addresses(const StreamRequest& request) {
  return request.factory ? request.factory->parent_filter().addresses : request.filter.addresses;
}

BlockNumber deployment_of(const StreamRequest& request, bool is_dev, contracts::Deployments& deployments,
                          const chain::Tip& tip) {
  try {
    const contracts::Deployment first =
        deployments.earliest(deployed_addresses(request), {tip.head, tip.finalized});
    log::info("{} was deployed in block {}", to_hex(first.address), first.block);
    return first.block;
  } catch (const contracts::NotDeployed& absent) {
    if (!is_dev)
      throw UsageError("{}; check the address and the chain, or give the first block with --from",
                       absent.what());
    log::info("{}; starting there, since --dev expects it to be deployed", absent.what());
    return tip.head;
  } catch (const NoState& lack) {
    throw UsageError("cannot tell where the stream {} starts: {}. Give its first block with --from",
                     request.name, lack.what());
  } catch (const Unanswered& failure) {
    throw Error("cannot tell where the stream {} starts: {}. Give its first block with --from", request.name,
                failure.what());
  }
}

std::optional<BlockNumber> deployment_if_known(const FactoryRule& factory,
                                               contracts::Deployments& deployments, const chain::Tip& tip) {
  try {
    // A reorg may move a deployment that is not final to an earlier block.
    return std::min(deployments.earliest(factory.parent_filter().addresses, {tip.head, tip.finalized}).block,
                    std::max<BlockNumber>(1, tip.finalized + 1));
  } catch (const Unanswered& failure) {
    log::debug("cannot tell when the factory was deployed: {}", failure.what());
    return std::nullopt;
  }
}

BlockNumber factory_start(const StreamPlan& stream, BlockRange blocks,
                          const std::function<BlockRange(const RangeRequest&)>& resolve,
                          const std::function<std::optional<BlockNumber>()>& find_deployment) {
  if (stream.factory_range) return resolve(*stream.factory_range).from;
  if (!stream.request.factory || stream.only_new_children || blocks.from <= 1) return blocks.from;
  // Block 0 has no transactions, so the factory created nothing in it.
  return std::min(blocks.from, find_deployment().value_or(1));
}

}  // namespace ethidx::cli
