#pragma once

#include <string>

#include "ethidx/base/bytes.hpp"

namespace ethidx {

/// What a parameter is in SQL. A word is hex of at most 32 bytes, and a text may be of any length.
enum class ValueKind { number, boolean, word, text, json };

/// The wish for an index on one parameter of an event.
struct ParameterIndex {
  Hash32 topic{};
  std::string event;
  bool anonymous = false;
  size_t position = 0;  ///< From 1.
  ValueKind kind = ValueKind::word;

  bool operator==(const ParameterIndex&) const = default;
};

}  // namespace ethidx
