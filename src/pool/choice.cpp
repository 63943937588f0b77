#include "ethidx/pool/choice.hpp"

#include <fmt/core.h>

#include <utility>

#include "ethidx/base/text.hpp"

namespace ethidx::pool {
namespace {

using Standing = Health::Standing;

// How long a task waits for an endpoint that might give a stronger level.
constexpr auto arrival_grace = 3s;
constexpr auto outage_grace = 10s;
constexpr auto pause_grace = 30s;
// How long a block whose proof has failed waits for endpoints that have yet to try it.
constexpr auto second_proof_grace = 30s;
constexpr size_t most_overtakings = 4;
// The work in hand is lost when a budget of calls runs out, so ever less is begun as it nears its end.
constexpr int64_t calls_for_a_lease = 64;

/// Null unless the need starts where the endpoint has pruned its handle's events.
const Health::Shortfall* pruned_events(const Health& health, const Need& need) {
  const auto found = need.handle ? health.pruned_handles.find(*need.handle) : health.pruned_handles.end();
  return found != health.pruned_handles.end() && found->second.blocks.contains(need.blocks.from)
             ? &found->second
             : nullptr;
}

bool lists(const std::vector<RpcId>& ids, const Endpoint& endpoint) {
  return std::ranges::find(ids, endpoint.id) != ids.end();
}

bool may_only_prove(const Endpoint& endpoint, const Need& need) {
  const Health& health = endpoint.health;
  const bool has_receipts = health.examination && health.examination->abilities.receipts;
  return lists(need.liars, endpoint) || (health.must_prove && need.levels.cross_checked && has_receipts);
}

const Health::Lack* lack_for(const Endpoint& endpoint, const Need& need) {
  for (const Service service : need.services) {
    if (const Health::Lack* const lack = endpoint.health.lack_of(service, need.blocks.from)) return lack;
  }
  return nullptr;
}

bool can_be_proved(const Need& need) {
  return !need.services.contains(Service::traces);
}

/// A level at or below what the run wants if there is one; otherwise a dearer one that does the job too.
std::optional<Verification> level_from(const Endpoint& endpoint, const Need& need) {
  if (need.handle)
    return pruned_events(endpoint.health, need) == nullptr ? std::optional(Verification::checked)
                                                           : std::nullopt;
  if (lists(need.excluded, endpoint) || is_too_narrow(endpoint, need) || lack_for(endpoint, need) != nullptr)
    return std::nullopt;
  const Verification least = may_only_prove(endpoint, need) ? Verification::receipts : need.levels.least;
  std::optional<Verification> best;
  for (const Verification level : verification_levels) {
    if (level < least || ((best || need.is_optional) && level > need.levels.most)) continue;
    if (level > Verification::checked && !can_be_proved(need)) break;
    if (endpoint.health.offers(level, need.blocks.from, need.has_address)) best = level;
  }
  return best;
}

int merit(Verification level, const Need& need) {
  return level > need.levels.most ? -1 : static_cast<int>(level);
}

bool has_block(const Endpoint& endpoint, BlockNumber block) {
  return endpoint.health.position && endpoint.health.position->head >= block;
}

Instant paused_until(const Endpoint& endpoint) {
  return endpoint.traffic->lock()->rate.paused_until();
}

bool avoids(const Need& need, const Endpoint& endpoint) {
  return lists(need.avoid, endpoint);
}

/// Whether it is worth waiting for, rather than taking a weaker level from another.
bool sets_the_level(const Endpoint& endpoint, const Need& need, Instant now) {
  const Health& health = endpoint.health;
  if (endpoint.is_arriving(now)) return true;
  if (!endpoint.config.active || health.failures >= failures_until_down ||
      !has_block(endpoint, need.blocks.from)) {
    return false;
  }
  if (health.standing == Standing::down)
    return !health.waits_as_told && now - health.down_since < outage_grace;
  return health.standing == Standing::up && health.examination && paused_until(endpoint) - now < pause_grace;
}

/// Whether an endpoint has lately failed to prove the need's first block.
bool has_failed_proof(const Endpoint& endpoint, const Need& need, Instant now) {
  return std::ranges::any_of(endpoint.health.shortfalls, [&](const auto& entry) {
    return entry.second.unproved.contains(need.blocks.from) &&
           now - entry.second.proof_failed_at < second_proof_grace;
  });
}

/// Whether it is likely to get a block that it lacks for now.
bool may_catch_up(const Endpoint& endpoint) {
  return endpoint.is_up() && endpoint.health.examination && !endpoint.health.forks_at;
}

/// For an optional need: whether it is only being examined, or briefly paused.
bool will_serve_soon(const Endpoint& endpoint, const Need& need, Instant now) {
  return level_from(endpoint, need) &&
         (endpoint.is_arriving(now) || (endpoint.is_up() && has_block(endpoint, need.blocks.from) &&
                                        paused_until(endpoint) - now < pause_grace));
}

/// Whether it may yet serve the need. One that is long down holds up no task that others have ruled on.
bool gives_hope(const Endpoint& endpoint, const Need& need, bool any_is_ready, Instant now) {
  const Health& health = endpoint.health;
  if (health.standing == Standing::set_aside || health.standing == Standing::quarantined) return false;
  if (!endpoint.config.active) return false;
  if (health.standing == Standing::down && any_is_ready && now - health.down_since > outage_grace)
    return false;
  return health.examination_due || level_from(endpoint, need);
}

bool has_slot(const Endpoint& endpoint, const Need& need) {
  int slots = std::min(endpoint.config.slots, endpoint.share.usable);
  if (!need.urgent) {
    const auto traffic = endpoint.traffic->lock();
    const int64_t window = std::max(least_sharers, traffic->window.size());
    const int64_t affordable = std::max<int64_t>(1, traffic->calls_left() / calls_for_a_lease);
    slots = static_cast<int>(std::min({int64_t{slots}, window, affordable}));
  }
  return endpoint.leases < slots &&
         (!need.leaves_a_slot || endpoint.leases - endpoint.urgent_leases < std::max(1, slots - 1));
}

Duration latency_of(const Endpoint& endpoint) {
  return endpoint.traffic->lock()->latency.value_or(0s);
}

Hopeless despair(std::span<const Endpoint> endpoints, const Need& need) {
  Hopeless hopeless{need.blocks};
  std::vector<std::string> reasons;
  for (const Endpoint& endpoint : endpoints) {
    if (!endpoint.config.active) continue;
    if (const Health::Shortfall* const pruned = pruned_events(endpoint.health, need)) {
      hopeless.blocks = pruned->blocks.first_within(hopeless.blocks).value();
      reasons.push_back(fmt::format("{}: {}", endpoint.label, pruned->reason));
      continue;
    }
    hopeless.blocks.to = std::min(hopeless.blocks.to, endpoint.health.alike_until(need.blocks.from));
    const bool only_proves = may_only_prove(endpoint, need) && endpoint.is_up();
    if (const Health::Lack* const lack = lack_for(endpoint, need);
        lack != nullptr || (only_proves && !can_be_proved(need))) {
      reasons.push_back(
          fmt::format("{}: {}", endpoint.label,
                      lack != nullptr ? lack->reason : "it has lied, and no trace can be proved"));
      continue;
    }
    reasons.push_back(fmt::format(
        "{}: {}{}", endpoint.label, only_proves ? "it has lied, so only its receipts count, and " : "",
        endpoint.health.why_not(only_proves ? Verification::receipts : need.levels.least, need.blocks.from,
                                need.has_address)));
  }
  hopeless.reasons = "no endpoint can serve them. " + join(reasons, "; ");
  return hopeless;
}

struct Candidate {
  const Endpoint* endpoint;
  Verification level;
  int disfavour;  ///< A favoured endpoint is waited for, even while it is busy.
};

std::vector<Candidate> candidates_for(std::span<const Endpoint> endpoints, const Need& need, Instant now) {
  // A liar could otherwise fail the proof of a block that it alone has yet, and serve it at a weaker level.
  const bool awaits_all =
      std::ranges::any_of(endpoints, [&](const Endpoint& one) { return has_failed_proof(one, need, now); });
  int target = -1;
  for (const Endpoint& endpoint : endpoints) {
    const auto level = level_from(endpoint, need);
    if (level && (sets_the_level(endpoint, need, now) || (awaits_all && may_catch_up(endpoint))))
      target = std::max(target, merit(*level, need));
  }
  std::vector<Candidate> candidates;
  for (const Endpoint& endpoint : endpoints) {
    const auto level = level_from(endpoint, need);
    if (!endpoint.is_ready() || !has_block(endpoint, need.blocks.from) || !level ||
        merit(*level, need) < target)
      continue;
    const bool paused = paused_until(endpoint) > now + 1s;
    const bool resting = endpoint.health.resting_until > now;
    candidates.push_back(
        {&endpoint, *level, (paused ? 4 : 0) + (avoids(need, endpoint) ? 2 : 0) + (resting ? 1 : 0)});
  }
  if (candidates.empty()) return candidates;
  const int least = std::ranges::min(candidates, {}, &Candidate::disfavour).disfavour;
  std::erase_if(candidates,
                [&](const Candidate& one) { return one.disfavour > least || one.disfavour >= 4; });
  return candidates;
}

}  // namespace

Need need_of(const FetchRequest& request) {
  Need need{.blocks = request.blocks, .has_address = request.needs_no_open_search()};
  if (request.reads_traces) need.services.insert(Service::traces);
  if (request.account_search && !request.may_read_every_block) need.services.insert(*request.account_search);
  return need;
}

bool Endpoint::is_arriving(Instant now) const {
  const bool unknown =
      health.standing == Standing::unprobed || (health.standing == Standing::up && !health.examination);
  return config.active && unknown && now - added_at < arrival_grace;
}

bool is_too_narrow(const Endpoint& endpoint, const Need& need) {
  return need.least_range > 1 &&
         endpoint.traffic->lock()->learned().range.value_or(max_block) < need.least_range;
}

std::variant<Offer, Hopeless, Wait> choose(std::span<const Endpoint> endpoints, const Need& need,
                                           Instant now) {
  if (need.preferred_service) {
    Need with_it = need;
    with_it.services.insert(*std::exchange(with_it.preferred_service, std::nullopt));
    const auto may_have_it = [&](const Endpoint& one) {
      return level_from(one, with_it) && sets_the_level(one, with_it, now);
    };
    if (std::ranges::any_of(endpoints, may_have_it)) return choose(endpoints, with_it, now);
  }
  std::vector<Candidate> candidates = candidates_for(endpoints, need, now);
  if (candidates.empty() && need.is_optional) {
    if (std::ranges::any_of(endpoints, [&](auto& one) { return will_serve_soon(one, need, now); }))
      return Wait{};
    return despair(endpoints, need);
  }
  if (candidates.empty()) {
    const bool any_is_ready = std::ranges::any_of(endpoints, &Endpoint::is_ready);
    // With every endpoint switched off, the operator means the run to pause.
    const bool waits =
        std::ranges::none_of(endpoints, [](const Endpoint& one) { return one.config.active; }) ||
        std::ranges::any_of(endpoints, [&](auto& one) { return gives_hope(one, need, any_is_ready, now); });
    if (waits) return Wait{};
    return despair(endpoints, need);
  }
  const auto is_busy = [&](const Candidate& one) { return !has_slot(*one.endpoint, need); };
  if (std::ranges::all_of(candidates, is_busy)) {
    Wait wait;
    for (const Candidate& one : candidates) wait.busy.push_back(one.endpoint->id);
    return wait;
  }
  std::erase_if(candidates, is_busy);

  const Candidate best = std::ranges::min(candidates, {}, [&](const Candidate& one) {
    return std::pair(one.endpoint->leases + one.endpoint->share.used_by_elders,
                     latency_of(*one.endpoint) / (one.endpoint->id == need.preferred ? 2 : 1));
  });
  Offer offer{best.endpoint->id, best.level, need.blocks, best.endpoint->leases + 1, need.urgent};
  const Health& health = best.endpoint->health;
  offer.could_prove = can_be_proved(need) && health.examination &&
                      health.offers(Verification::receipts, need.blocks.from, true);
  offer.lacks_preferred_service =
      need.preferred_service && health.lack_of(*need.preferred_service, need.blocks.from) != nullptr;
  for (const Endpoint& endpoint : endpoints) {
    // A lowered level lasts only as far as its cause.
    if (&endpoint == best.endpoint || best.level != need.levels.most) {
      offer.blocks.to = std::min(offer.blocks.to, endpoint.health.alike_until(need.blocks.from));
    }
  }
  return offer;
}

bool is_overtaken(std::span<const Endpoint> endpoints, const Offer& held, const Need& need, Duration silence,
                  Instant now) {
  // The request may be slow anywhere, so each try is given longer than the last.
  const auto tries = static_cast<int>(need.avoid.size());
  if (need.avoid.size() >= most_overtakings || silence < backoff(300ms, tries, 1h)) return false;
  const Duration own_latency = latency_of(*std::ranges::find(endpoints, held.id, &Endpoint::id));
  if (silence > backoff(std::max<Duration>(4s, 20 * own_latency), tries, 1h)) return true;
  return std::ranges::any_of(endpoints, [&](const Endpoint& other) {
    return other.id != held.id && other.is_ready() && other.leases == 0 && other.share.usable > 0 &&
           other.health.resting_until <= now && !avoids(need, other) && has_block(other, need.blocks.from) &&
           (!need.preferred_service ||
            other.health.lack_of(*need.preferred_service, need.blocks.from) == nullptr) &&
           level_from(other, need) == held.level && paused_until(other) <= now &&
           silence > backoff(5 * latency_of(other), tries, 1h);
  });
}

}  // namespace ethidx::pool
