#include "ethidx/pool/share.hpp"

#include <algorithm>
#include <tuple>

namespace ethidx::pool {
namespace {

constexpr auto shortest_turn = 1s;

/// Deals `total` out one at a time, first to those that want more and then to all.
std::vector<int> deal(int total, const std::vector<int>& wants, std::vector<int> hands) {
  for (const bool only_wanted : {true, false}) {
    for (int before = total + 1; total > 0 && total < before;) {
      before = total;
      for (size_t i = 0; i < hands.size() && total > 0; ++i) {
        if (only_wanted && hands[i] >= wants[i]) continue;
        ++hands[i];
        --total;
      }
    }
  }
  return hands;
}

/// The head's, then those whose turn has just begun, those that have waited longest, and the newest holders.
auto place_in_line(const StoredClaim& one) {
  const bool holds = one.claim.slots > 0;
  const int group = holds ? (one.age < shortest_turn ? 0 : 2) : 1;
  return std::tuple(!one.claim.for_head, group, holds ? one.age : -one.age, one.process);
}

std::vector<int> deal_slots(int slots, std::span<const StoredClaim> claims) {
  std::vector<size_t> line;
  std::vector<int> wants;
  for (const StoredClaim& one : claims) {
    if (one.claim.wanted > 0) line.push_back(wants.size());
    wants.push_back(one.claim.wanted);
  }
  std::ranges::sort(line, {}, [&](size_t i) { return place_in_line(claims[i]); });
  line.resize(std::min(line.size(), static_cast<size_t>(slots)));
  std::vector<int> hands(claims.size());
  for (const size_t i : line) hands[i] = 1;
  return deal(slots - static_cast<int>(line.size()), wants, hands);
}

}  // namespace

Share divide(int slots, std::span<const StoredClaim> claims) {
  const auto own = static_cast<size_t>(std::ranges::find_if(claims, &StoredClaim::is_own) - claims.begin());
  Share share;
  std::vector<int> rates;
  for (const StoredClaim& one : claims) {
    if (rates.size() < own) share.used_by_elders += one.claim.in_use;
    rates.push_back(one.claim.rate_wanted);
    if (one.is_own) continue;
    share.held_by_others += one.claim.slots;
    share.paused_until = std::max(share.paused_until, one.claim.paused_until);
  }
  share.bid = std::clamp(slots - share.held_by_others, 0, deal_slots(slots, claims)[own]);
  share.usable = std::min(share.bid, claims[own].claim.slots);
  share.rate = std::max(1, deal(whole_rate, rates, std::vector<int>(rates.size()))[own]);
  return share;
}

}  // namespace ethidx::pool
