#include "ethidx/endpoints/tally.hpp"

#include <algorithm>

namespace ethidx::endpoints {
namespace {

// Heads are read at different moments, so a lead of a block or two shows nothing.
constexpr int64_t clear_lead = 3;

}  // namespace

std::optional<Hash32> prevailing_hash(std::span<const Opinion> opinions, BlockNumber height) {
  const auto votes_for = [&](const Opinion& one) {
    return std::ranges::count(opinions, one.hash, &Opinion::hash);
  };
  for (const Opinion& one : opinions) {
    if (2 * votes_for(one) > std::ssize(opinions)) return one.hash;
  }
  for (const Opinion& one : opinions) {
    const auto gives_way = [&](const Opinion& other) {
      return other.hash == one.hash || (other.finalized < height && other.head + clear_lead <= one.head &&
                                        votes_for(other) <= votes_for(one));
    };
    if (std::ranges::all_of(opinions, gives_way)) return one.hash;
  }
  return std::nullopt;
}

}  // namespace ethidx::endpoints
