#include "ethidx/endpoints/chain_view.hpp"

#include <utility>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::endpoints {
namespace {

using Standing = pool::Health::Standing;

constexpr auto first_answer_patience = 15s;
constexpr auto wait_for_higher_heads = 500ms;
constexpr auto wait_for_voters = 3s;
constexpr size_t enough_voters = 3;
constexpr auto wait_for_needed_block = 5s;
constexpr auto view_patience = 10s;
constexpr int rounds_of_asking = 6;
constexpr int64_t believable_lead = 64;
constexpr auto rate_limit_patience = 15min;

}  // namespace

std::vector<std::pair<RpcId, Position>> ChainView::await_positions(std::optional<BlockNumber> needed) {
  Instant deadline = Clock::now() + first_answer_patience;
  for (std::optional<Instant> first_heard_at;; endpoints_.pool().wait(20ms, group_.token())) {
    group_.check();
    std::vector<std::pair<RpcId, Position>> positions;
    bool unprobed = false;
    bool may_come_up = false;
    for (const pool::Endpoint& endpoint : endpoints_.pool().snapshot()) {
      if (endpoint.is_up() && endpoint.health.position)
        positions.emplace_back(endpoint.id, *endpoint.health.position);
      unprobed |= endpoint.config.active && endpoint.health.standing == Standing::unprobed;
      may_come_up |= endpoint.config.active && endpoint.health.standing == Standing::down;
    }
    if (positions.empty()) {
      if (sit_out_rate_limit()) deadline = Clock::now() + first_answer_patience;
      if (Clock::now() > deadline || (!unprobed && !may_come_up)) fail_for_lack_of_endpoints();
      continue;
    }
    std::ranges::sort(positions, std::greater(), [](const auto& one) { return one.second.head; });
    if (!first_heard_at) first_heard_at = Clock::now();
    Duration patience = wait_for_higher_heads;
    if (needed) patience = positions.front().second.head < *needed ? wait_for_needed_block : 0s;
    if (positions.size() < enough_voters) patience = std::max<Duration>(patience, wait_for_voters);
    if (!unprobed || Clock::now() - *first_heard_at >= patience) return positions;
  }
}

bool ChainView::sit_out_rate_limit() {
  Instant until = Instant::max();
  for (const pool::Endpoint& endpoint : endpoints_.pool().snapshot()) {
    const Standing standing = endpoint.health.standing;
    if (endpoint.config.active && standing != Standing::set_aside && standing != Standing::quarantined)
      until = std::min(until, endpoint.traffic->lock()->rate.paused_until());
  }
  const Duration pause = until - Clock::now();
  if (pause < 1s || pause > rate_limit_patience - sat_out_) return false;
  sat_out_ += pause;
  log::warning("every endpoint is rate limited; waiting {}", format_duration(pause));
  sleep_for(pause, group_.token());
  return true;
}

void ChainView::ask_each(std::string_view subject, const std::function<bool(EndpointAccess&)>& question) {
  std::set<RpcId> answered;
  std::string failure = "no endpoint is up";
  for (int round = 0; round < rounds_of_asking; round += sit_out_rate_limit() ? 0 : 1) {
    bool any_failed = false;
    for (const auto& contact : endpoints_.pool().contacts(0, std::nullopt, view_patience, group_.token())) {
      if (answered.contains(contact->id())) continue;
      bool is_settled = false;
      const auto refusal = refusal_of(*contact, group_.token(), [&] { is_settled = question(*contact); });
      if (is_settled) return;
      if (refusal) failure = contact->label() + ": " + describe(*refusal);
      if (!refusal) answered.insert(contact->id());
      any_failed |= refusal.has_value();
    }
    if (!any_failed && !answered.empty()) return;
    sleep_for(backoff(100ms, round, 5s), group_.token());
    group_.check();
  }
  if (answered.empty())
    throw Error("cannot read {} ({}); try again, or name other endpoints with --rpc", subject, failure);
}

void ChainView::fail_for_lack_of_endpoints() const {
  const std::vector<pool::Endpoint> endpoints = endpoints_.pool().snapshot();
  const std::string reasons = join(describe_endpoints(endpoints_.pool()), "; ");
  if (std::ranges::none_of(endpoints, [](const auto& one) { return one.config.active; })) {
    throw UsageError(
        "no endpoint is active ({}); set `active` in the file or in the table rpcs, or name one with --rpc",
        reasons.empty() ? "the pool is empty" : reasons);
  }
  if (std::ranges::all_of(endpoints,
                          [](const auto& one) { return !one.config.active || one.health.on_other_chain; })) {
    throw UsageError("no endpoint is on {} ({}); check --chain and --rpc", endpoints_.chain().name, reasons);
  }
  if (std::ranges::all_of(endpoints, [](const pool::Endpoint& one) {
        return !one.config.active || (one.config.daily_calls && one.health.waits_as_told);
      }))
    throw pool::OutOfCalls(fmt::format("no endpoint has calls left ({})", reasons));
  throw Error("no endpoint can be used ({}); check the URLs, or name others with --rpc", reasons);
}

std::vector<std::pair<RpcId, Position>> ChainView::positions(std::optional<BlockNumber> needed) {
  std::vector<std::pair<RpcId, Position>> positions = await_positions(needed);
  // A head far above the others counts only if its block can be read.
  const auto is_false = [&](BlockNumber head, BlockNumber next) {
    if (head - next <= believable_lead) return false;
    const auto found = blocks({head, head});
    return !found || found->empty();
  };
  while (positions.size() > 1 && is_false(positions[0].second.head, positions[1].second.head))
    positions.erase(positions.begin());

  return positions;
}

std::optional<std::vector<BlockRef>> ChainView::blocks(BlockRange heights) {
  std::string failure;
  for (int round = 0; round < rounds_of_asking; ++round) {
    failure.clear();
    const auto contacts = endpoints_.pool().contacts(heights.to, std::nullopt, view_patience, group_.token());
    for (const auto& contact : contacts) {
      try {
        return source_->blocks(*contact, heights);
      } catch (const Refused& refused) {
        const RefusalKind kind = refused.refusal().kind;
        if (kind != RefusalKind::pruned && kind != RefusalKind::not_yet_known)
          failure = contact->label() + ": " + refused.what();
      } catch (const Cancelled&) {
        failure = contact->label() + ": no answer";
      }
    }
    group_.check();
    if (failure.empty()) return std::nullopt;
    sleep_for(backoff(200ms, round, 5s), group_.token());
  }
  throw Error("cannot read block {} ({}); try again, or name other endpoints with --rpc", to_string(heights),
              failure);
}

BlockNumber ChainView::first_block_since(int64_t unix_seconds, BlockNumber head) {
  BlockNumber early = -1;  // The highest height known to be before the time, or not to be held.
  BlockNumber late = head + 1;
  bool early_is_held = true;
  bool late_is_first = false;
  const auto try_height = [&](BlockNumber height) {
    BlockNumber reached = height;
    auto found = blocks({reached, reached});
    while (found && found->empty() && ++reached < late) found = blocks({reached, reached});
    if (found && (found->empty() || found->front().timestamp_s >= unix_seconds)) {
      late = height;
      if (!found->empty()) late_is_first = found->front().parent_hash == Hash32{};
    } else {
      early = reached;
      early_is_held = found.has_value();
    }
  };
  // Backwards from the head first, which keeps to the history that pruned nodes have.
  int64_t step = 1;
  while (late - early > 1) {
    try_height(early < 0 ? std::max<BlockNumber>(0, late - step) : early + (late - early) / 2);
    step = std::min(4 * step, max_block);
  }
  if (!early_is_held && !late_is_first) {
    throw Error(
        "no endpoint has blocks as old as that date (the oldest is {}); give a block number, or name an "
        "archive node",
        late);
  }
  return late;
}

}  // namespace ethidx::endpoints
