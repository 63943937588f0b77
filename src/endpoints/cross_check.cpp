#include "ethidx/endpoints/cross_check.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/endpoints/answers.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::endpoints {
namespace {

constexpr int64_t like_cost_factor = 100;
constexpr int tries_for_second_opinion = 3;
constexpr int64_t proofs_at_a_time = 64;

CrossCheck::RequestFor repeating(const FetchRequest& request) {
  return [&request](const pool::Lease& lease) {
    FetchRequest again = request;
    again.level = Verification::checked;
    again.blocks = lease.offer().blocks;
    return again;
  };
}

std::vector<RpcId> givers_of(const Testimony& first, const Testimony& second) {
  std::vector<RpcId> both = first.givers;
  both.insert(both.end(), second.givers.begin(), second.givers.end());
  return both;
}

}  // namespace

std::optional<std::string> lie_in(const Chain& chain, const Fetched& answer, const Fetched& proved,
                                  BlockNumber block, bool is_final) {
  const Fault fault = fault_in(answer, proved, block);
  // Whether a Polygon node serves these logs, which no root covers, is a setting.
  if (chain.may_have_loose_state_sync(block) && fault != Fault::other_block) return std::nullopt;
  // Here honest clients list more rows or fewer, under the same roots.
  if ((chain.is_replay(block) || chain.has_system_transactions_outside_roots()) &&
      fault != Fault::other_block && row_count(answer, block) != row_count(proved, block))
    return std::nullopt;
  if (fault == Fault::forgery)
    return fmt::format("wrong reply: for block {} it gave a row that the receipts do not have", block);
  // A new block may be only partly indexed, or have been replaced.
  if (fault == Fault::omission && is_final)
    return fmt::format("wrong reply: for block {} it left out a row that the receipts have", block);
  if (fault == Fault::other_block && is_final)
    return fmt::format("wrong reply: for block {} it gave rows of another fork", block);
  return std::nullopt;
}

bool CrossCheck::is_quarantined(const Testimony& testimony) const {
  return testimony.givers.size() == 1 && inquiry_.pool.is_quarantined(testimony.givers.front());
}

Testimony CrossCheck::second_opinion(BlockRange blocks, const FetchRequest& kind, std::vector<RpcId> excluded,
                                     int64_t width, const RequestFor& request_for) {
  pool::Need need = pool::need_of(kind);
  need.blocks = blocks;
  need.levels = {.cross_checked = true};
  need.excluded = std::move(excluded);
  // The limit on searches for logs says nothing of what other rows cost.
  need.least_range = kind.reads_logs ? width / like_cost_factor + 1 : 0;
  need.is_optional = true;
  BlockRange failed = blocks;
  for (int tries = 1;; ++tries) {
    const auto choice = inquiry_.pool.acquire(need, inquiry_.stop);
    if (const auto* const hopeless = std::get_if<pool::Hopeless>(&choice))
      return {{}, hopeless->blocks.within(failed)};
    pool::Lease& lease = *std::get<std::unique_ptr<pool::Lease>>(choice);
    const FetchRequest request = request_for(lease);
    Testimony second{{lease.id()}, request.blocks};
    const std::optional<Refusal> refusal =
        refusal_of(lease, inquiry_.stop, [&] { second.fetched = inquiry_.source.fetch(lease, request); });
    if (!refusal) {
      second.blocks.to = second.fetched.cut_after.value_or(second.blocks.to);
      inquiry_.pool.note_proved(lease.id(), Verification::checked, second.blocks);
      return second;
    }
    // The lease ends as soon as the endpoint shows itself to be too narrow, which is no fault.
    if (lease.limits().range.value_or(max_block) < need.least_range) {
      need.excluded.push_back(lease.id());
      continue;
    }
    log::debug("{} gives no second opinion on blocks {}. {}", lease.label(), to_string(request.blocks),
               describe(*refusal));
    judge_fetch(inquiry_, lease, request, *refusal);
    // An endpoint that has no such service is no failed try: most have none.
    if (refusal->lacked) {
      need.excluded.push_back(lease.id());
      --tries;
      continue;
    }
    failed = request.blocks;
    if (tries >= tries_for_second_opinion) return {{}, failed};
    // The blocks can be compared later, so one that has failed is not pressed.
    (refusal->kind == RefusalKind::rate ? need.avoid : need.excluded).push_back(lease.id());
  }
}

CrossCheck::Outcome CrossCheck::confirm(const FetchRequest& request, Testimony& first) {
  Outcome outcome;
  std::vector<RpcId> excluded = first.givers;
  for (BlockRange rest = first.blocks; !rest.empty();) {
    const Testimony second =
        second_opinion(rest, request, excluded, request.blocks_per_request, repeating(request));
    if (second.givers.empty()) {
      inquiry_.quorum.require_no_rival(first.givers.front());
      rest.from = second.blocks.to + 1;
      continue;
    }
    RangeSet differing = differing_blocks(first.fetched, second.fetched, {second.blocks});
    const Outcome settled = settle(request, first, second, differing);
    if (is_quarantined(first))
      throw Refused(RefusalKind::wrong, "a second endpoint and the receipts contradict it");
    outcome.disputed.add(settled.disputed);
    differing.remove(settled.disputed);
    differing.remove(settled.confirmed);
    if (differing.empty()) {
      outcome.confirmed.add(second.blocks);
      rest.from = second.blocks.to + 1;
    } else {
      excluded.push_back(second.givers.front());
    }
  }
  outcome.confirmed.remove(outcome.disputed);
  return outcome;
}

/// False if the second is outvoted. A row with a false hash, from an endpoint whose headers are true, is left
/// to the receipts.
bool CrossCheck::are_on_one_fork(const FetchRequest& request, const Testimony& first, const Testimony& second,
                                 const RangeSet& differing) {
  for (const BlockRange range : differing.ranges()) {
    for (BlockNumber block = range.from; block <= range.to; ++block) {
      const std::optional<Hash32> one = hash_in(first.fetched, block);
      const std::optional<Hash32> other = hash_in(second.fetched, block);
      if (!one || !other || one == other) continue;
      const Vote vote = inquiry_.quorum.vote(block, Quorum::Asked::all, inquiry_.stop);
      const bool is_final = block <= request.finalized;
      inquiry_.quorum.require_win(vote, first.givers.size() == 1 ? first.givers.front() : 0, block, is_final);
      if (!is_final && vote.hash != one)
        throw Refused(RefusalKind::not_yet_known, fmt::format("block {} has been replaced", block), block);
      return !vote.is_outvoted(second.givers.front());
    }
  }
  return true;
}

bool CrossCheck::settle_by_proof(const FetchRequest& request, Testimony& first, const Testimony& second,
                                 const Proofs& proofs, BlockNumber block) {
  const bool is_final = block <= request.finalized;
  const std::vector<RpcId> interested = givers_of(first, second);
  const bool is_own_proof = std::ranges::count(interested, proofs.provers.at(block)) > 0;
  if (!is_final && fault_in(first.fetched, proofs.fetched, block) == Fault::other_block)
    throw Refused(RefusalKind::not_yet_known, fmt::format("block {} has been replaced", block), block);
  bool is_settled = true;
  for (const Testimony* const side : {&std::as_const(first), &second}) {
    if (is_own_proof && fault_in(side->fetched, proofs.fetched, block) == Fault::transaction_hash)
      is_settled = false;
    const std::optional<std::string> lie = lie_in(chain_, side->fetched, proofs.fetched, block, is_final);
    if (lie && side->givers.size() == 1)
      inquiry_.pool.judge(side->givers.front(),
                          [&](pool::Health& health) { health.quarantine(*lie, Verification::bloom); });
  }
  if (is_settled) take_block(first.fetched, proofs.fetched, block);
  return is_settled;
}

/// Where no receipts can be had, two against one decides. That proves no lie, so nobody is blamed.
RangeSet CrossCheck::settle_by_third(const FetchRequest& request, Testimony& first, const Testimony& second,
                                     const RangeSet& blocks) {
  const Testimony third = second_opinion(blocks.span(), request, givers_of(first, second),
                                         request.blocks_per_request, repeating(request));
  if (third.givers.empty()) return {};
  RangeSet settled = blocks.within({third.blocks});
  const RangeSet against_first = differing_blocks(first.fetched, third.fetched, settled);
  settled.remove(differing_blocks(second.fetched, third.fetched, against_first));
  for (const BlockRange range : against_first.within(settled).ranges()) {
    for (BlockNumber block = range.from; block <= range.to; ++block)
      take_block(first.fetched, third.fetched, block);
  }
  return settled;
}

CrossCheck::Outcome CrossCheck::settle(const FetchRequest& request, Testimony& first, const Testimony& second,
                                       RangeSet differing) {
  Outcome outcome;
  if (differing.empty() || !are_on_one_fork(request, first, second, differing)) return outcome;
  outcome.disputed = differing;
  while (!differing.empty()) {
    const RangeSet part = differing.first(proofs_at_a_time);
    differing.remove(part);
    const Proofs proofs = prove_blocks(inquiry_, request, part, givers_of(first, second));
    for (const auto& [block, prover] : proofs.provers) {
      if (settle_by_proof(request, first, second, proofs, block))
        outcome.confirmed.add(BlockRange{block, block});
    }
    // Once one side is a liar, its further differences are weak evidence, and each costs a block's receipts.
    if (proofs.provers.empty() || is_quarantined(first) || is_quarantined(second)) break;
  }
  outcome.disputed.remove(outcome.confirmed);
  if (is_quarantined(first) || is_quarantined(second)) return {outcome.confirmed};
  if (!outcome.disputed.empty())
    outcome.confirmed.add(settle_by_third(request, first, second, outcome.disputed));
  outcome.disputed.remove(outcome.confirmed);
  return outcome;
}

}  // namespace ethidx::endpoints
