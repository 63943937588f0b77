#include "head_poller.hpp"

#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::sync {
namespace {

constexpr auto head_poll_patience = 3s;

using Endpoints = std::vector<pool::Endpoint>;

bool has_block(const pool::Endpoint& endpoint, BlockNumber block) {
  return endpoint.is_up() && endpoint.health.position && endpoint.health.position->head >= block;
}

void keep_if_any(Endpoints& endpoints, const std::function<bool(const pool::Endpoint&)>& suits) {
  if (std::ranges::any_of(endpoints, suits)) std::erase_if(endpoints, std::not_fn(suits));
}

}  // namespace

void HeadPoller::expect(BlockRange blocks, BlockRange likely) {
  const auto expected = expected_.lock();
  RangeSet known = *expected;
  for (const Job& job : run_.board.jobs()) known.add(job.blocks);
  if (known.span().within(blocks) == blocks) return;
  for (RangeSet* const set : {&known, &*expected}) set->add(RangeSet{blocks, likely});
  run_.endpoints.pool().set_blocks(known.span());
}

bool HeadPoller::find(BlockNumber block, Verification level, const std::vector<RpcId>& avoid,
                      ChainSource& source, const std::stop_token& stop) {
  const auto has_it = [&](const pool::Endpoint& one) { return has_block(one, block); };
  Endpoints suitable = run_.endpoints.pool().snapshot();
  std::erase_if(suitable, std::not_fn(&pool::Endpoint::is_up));
  keep_if_any(suitable, [&](const auto& one) { return std::ranges::count(avoid, one.id) == 0; });
  keep_if_any(suitable, [&](const auto& one) { return one.health.offers(level, block, true); });
  if (std::ranges::any_of(suitable, has_it)) return true;

  std::multimap<Duration, RpcId> by_latency;
  for (const pool::Endpoint& one : suitable)
    by_latency.emplace(one.traffic->lock()->latency.value_or(0s), one.id);
  for (const auto& [latency, id] : by_latency) {
    if (ask_head(id, source, stop) >= block) return true;
  }
  return std::ranges::any_of(run_.endpoints.pool().snapshot(), has_it);
}

void HeadPoller::refresh(BlockNumber head, ChainSource& source, const std::stop_token& stop) {
  if (!expected_.lock()->contains(max_block)) return;
  for (const pool::Endpoint& endpoint : run_.endpoints.pool().snapshot()) {
    if (!has_block(endpoint, head)) ask_head(endpoint.id, source, stop);
  }
}

std::optional<BlockNumber> HeadPoller::ask_head(RpcId id, ChainSource& source, const std::stop_token& stop) {
  pool::Pool& pool = run_.endpoints.pool();
  const std::unique_ptr<pool::Contact> contact = pool.contact(id, head_poll_patience, stop);
  if (!contact) return std::nullopt;
  Position position;
  const std::optional<Refusal> refusal = endpoints::refusal_of(*contact, stop, [&] {
    position = source.position(*contact);
    if (position.chain_id != run_.chain().id)
      throw Refused(RefusalKind::unreachable, fmt::format("it is now on chain {}", position.chain_id));
  });
  pool.judge(id, [&](pool::Health& health) {
    if (refusal) return endpoints::judge_endpoint(health, *refusal, Clock::now());
    health.position = position;
    health.saw_head(position.head);
  });
  return refusal ? std::nullopt : std::optional(position.head);
}

}  // namespace ethidx::sync
