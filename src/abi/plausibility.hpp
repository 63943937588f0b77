#pragma once

#include <cstdint>

#include "ethidx/abi/type.hpp"
#include "word.hpp"

// Ranks layouts. A cost is about ten times the negative natural logarithm of a probability, so costs add up
// and the lowest sum wins.
namespace ethidx::abi {

/// What the parameters so far say about the next one being indexed.
struct Habit {
  bool after_data = false;    ///< The previous parameter is in the data.
  uint8_t passed_groups = 0;  ///< A bit for each group of types that has a parameter in the data.

  [[nodiscard]] Habit with_indexed() const { return {false, passed_groups}; }
  [[nodiscard]] Habit with_data(const Type& type) const;
  bool operator==(const Habit&) const = default;
};

/// How unusual it is for an author to index this parameter.
int cost_of_indexing(const Type& type, Habit habit);

/// How unusual it is for the topic of such a parameter to be this word.
int cost_in_topic(const Type& type, Word topic);

/// How unusual the value in `head` is. A dynamic one costs nothing: that its offset fits is evidence enough.
int cost_in_data(const Type& type, ByteView head);

}  // namespace ethidx::abi
