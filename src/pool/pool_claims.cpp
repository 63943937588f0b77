#include <utility>

#include "ethidx/pool/pool.hpp"

namespace ethidx::pool {
namespace {

// Well inside the time after which PostgreSQL frees the claims of a frozen process.
constexpr auto shares_last = 10s;
constexpr auto head_keeps_its_slot = 1min;
// The others need this long to notice a newcomer and to lower their rates.
constexpr auto time_to_make_room = 300ms;

}  // namespace

void Demand::note(int leases) {
  most_leases = std::max(most_leases, leases);
  most_wanted = std::max(most_wanted, leases + waiters);
}

void Pool::share_with_others() {
  const std::scoped_lock lock(mutex_);
  shared_since_ = Clock::now();
  shares_until_ = Instant::min();
}

void Pool::expire_shares() {
  if (Clock::now() < shares_until_) return;
  for (Endpoint& endpoint : endpoints_) endpoint.share.usable = 0;
}

std::vector<Claim> Pool::claims() {
  const std::scoped_lock lock(mutex_);
  const Instant now = Clock::now();
  std::vector<Claim> claims;
  for (Endpoint& endpoint : endpoints_) {
    if (!endpoint.config.active && endpoint.leases == 0) continue;
    Demand& demand = endpoint.demand;
    demand.note(endpoint.leases);
    const bool keeps_a_slot =
        endpoint.config.slots > 1 && endpoint.is_up() && head_served_at_ > now - head_keeps_its_slot;
    const auto traffic = endpoint.traffic->lock();
    claims.push_back(
        {endpoint.id, std::max(endpoint.leases, endpoint.share.bid), std::exchange(demand.most_leases, 0),
         std::exchange(demand.most_wanted, 0) + (keeps_a_slot ? 1 : 0), traffic->rate.percent_wanted(now),
         keeps_a_slot || endpoint.urgent_leases > 0 || !urgent_needs_.empty(),
         traffic->rate.refused_until()});
  }
  return claims;
}

bool Pool::take_shares(std::span<const StoredClaim> claims, Instant read_at) {
  const std::scoped_lock lock(mutex_);
  bool bids_have_changed = false;
  for (Endpoint& endpoint : endpoints_) {
    std::vector<StoredClaim> rivals;
    std::ranges::copy_if(claims, std::back_inserter(rivals),
                         [&](const StoredClaim& one) { return one.claim.endpoint == endpoint.id; });
    const Share share = std::ranges::any_of(rivals, &StoredClaim::is_own)
                            ? divide(endpoint.config.slots, rivals)
                            : Share{.usable = 0};
    const Share before = std::exchange(endpoint.share, share);
    bids_have_changed |= before.bid != share.bid;
    if (before.usable != share.usable) announce();
    const bool is_new = share.rate < whole_rate && read_at - shared_since_ < time_to_make_room;
    endpoint.traffic->lock()->rate.share(is_new ? 1 : share.rate, share.paused_until, Clock::now());
  }
  shares_until_ = read_at + shares_last;
  return bids_have_changed;
}

}  // namespace ethidx::pool
