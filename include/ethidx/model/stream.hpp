#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/filter.hpp"

namespace ethidx {

using StreamId = int64_t;

struct Stream {
  StreamId id = 0;
  ChainId chain_id = 0;
  std::string name;
  Filter filter;
  std::optional<int64_t> factory_id;  ///< If set, it takes only the logs of that factory's children.

  /// An Aptos handle's fetch costs by its events, however many versions lie between them.
  [[nodiscard]] bool is_handle() const { return filter.move.handle.has_value(); }
};

}  // namespace ethidx
