#include "landmarks.hpp"

#include <fmt/core.h>

#include <deque>

#include "ethidx/base/guarded.hpp"

namespace ethidx::aptos {
namespace {

constexpr size_t most_kept = 256;

Guarded<std::map<std::string, std::deque<Landmark>>>& known() {
  static Guarded<std::map<std::string, std::deque<Landmark>>> landmarks;
  return landmarks;
}

}  // namespace

Landmarks::Landmarks(const std::string& url, ChainId chain_id, const Handle& handle)
    : key_(fmt::format("{} {} {} {} {}", chain_id, handle.id.address, handle.id.creation_number,
                       handle.first_sequence_number, url)) {}

void Landmarks::add(Landmark landmark) const {
  const auto all = known().lock();
  std::deque<Landmark>& own = (*all)[key_];
  own.push_back(landmark);
  if (own.size() > most_kept) own.pop_front();
}

Landmark Landmarks::nearest_before(BlockNumber version) const {
  const auto all = known().lock();
  Landmark nearest;
  for (const Landmark& one : (*all)[key_]) {
    if (one.version < version && one.version > nearest.version) nearest = one;
  }
  return nearest;
}

}  // namespace ethidx::aptos
