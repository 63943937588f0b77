#include "ethidx/chain/voting_network.hpp"

#include "ethidx/base/errors.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/chain/deep_fork.hpp"
#include "ethidx/endpoints/chain_view.hpp"

namespace ethidx::chain {
namespace {

constexpr int rounds_of_voting = 6;
// An endpoint that fails must not leave the word to another at once, nor hold up a run for long.
constexpr int rounds_for_a_second_voter = 2;

}  // namespace

std::vector<Position> VotingNetwork::positions(std::optional<BlockNumber> needed) {
  using Asked = endpoints::Quorum::Asked;
  auto heard = endpoints::ChainView(endpoints_, group_).positions(needed);
  // The second vote tells a fork that is final from one that a reorg may yet end.
  if (heard.size() > 1 && family_of(endpoints_.chain().id).has_forks) {
    const Position middle = heard[heard.size() / 2].second;
    const BlockNumber finalized = middle.finalized.value_or(middle.head - endpoints_.chain().finality_depth);
    for (const BlockNumber height : {middle.head, std::clamp<BlockNumber>(finalized, 0, middle.head)}) {
      const endpoints::Vote vote = endpoints_.quorum().vote(height, Asked::all, group_.token());
      const auto is_outvoted = [&](const auto& one) { return vote.is_outvoted(one.first); };
      const bool any_remains = !std::ranges::all_of(heard, is_outvoted);
      if ((!any_remains || std::erase_if(heard, is_outvoted) == 0) && !vote.is_tied()) break;
      log::warning("{}", vote.dispute(height));
    }
  }
  std::vector<Position> positions;
  std::ranges::transform(heard, std::back_inserter(positions), [](const auto& one) { return one.second; });
  return positions;
}

std::optional<Hash32> VotingNetwork::hash_at(BlockNumber height) {
  for (int round = 1;; ++round) {
    const endpoints::Vote vote =
        endpoints_.quorum().vote(height, endpoints::Quorum::Asked::a_few, group_.token());
    if (vote.is_tied()) log::debug("{}", vote.dispute(height));
    if (vote.failure.empty() || vote.opinions.size() > 1 ||
        (!vote.opinions.empty() && round >= rounds_for_a_second_voter))
      return vote.hash;
    if (round == rounds_of_voting)
      throw Error("cannot read block {} ({}); try again, or name other endpoints with --rpc", height,
                  vote.failure);
    sleep_for(backoff(200ms, round - 1, 5s), group_.token());
    group_.check();
  }
}

std::optional<std::string> failure_of_endpoints(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const chain::DeepFork&) {
    throw;
  } catch (const pg::DatabaseError&) {
    throw;
  } catch (const Error& failure) {
    return failure.what();
  }
}

}  // namespace ethidx::chain
