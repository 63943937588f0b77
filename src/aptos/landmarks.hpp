#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/move.hpp"

namespace ethidx::aptos {

/// A handle's events below that number lie at or before the version, and the others after it.
struct Landmark {
  BlockNumber version = -1;
  int64_t next_sequence_number = 0;
};

/// What the last fetches of a handle from one endpoint have shown, shared by all the workers. It spares an
/// idle handle its search, and stays true when the endpoint prunes further.
class Landmarks {
 public:
  Landmarks(const std::string& url, ChainId chain_id, const Handle& handle);

  void add(Landmark landmark) const;
  [[nodiscard]] Landmark nearest_before(BlockNumber version) const;

 private:
  std::string key_;
};

}  // namespace ethidx::aptos
