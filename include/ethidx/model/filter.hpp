#pragma once

#include <set>

#include "ethidx/model/log.hpp"
#include "ethidx/model/move.hpp"

namespace ethidx {

/// Selects logs. Values in one set are alternatives, and an empty set allows any.
struct Filter {
  std::set<Address> addresses;
  std::array<std::set<Hash32>, max_topics> topics;
  MoveFilter move;  ///< On Aptos, in place of the others.

  [[nodiscard]] bool matches(const LogBody& log) const;
  [[nodiscard]] bool selects_all() const { return *this == Filter{}; }
  bool operator==(const Filter&) const = default;
};

/// `all`, or a name that is the same whenever the filter is.
std::string default_stream_name(const Filter& filter);

}  // namespace ethidx
