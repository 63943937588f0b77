#include "plausibility.hpp"

namespace ethidx::abi {

Habit Habit::with_data(const Type& /*type*/) const {
  return {true, passed_groups};
}

int indexing_cost(const Type& type, Habit habit, bool /*is_last*/) {
  return (type.kind == Kind::address ? 0 : 20) + (habit.after_data ? 15 : 0);
}

int value_cost(const Type& type, Word word) {
  const size_t length = word_size - count_leading(word, 0);
  if (!type.is_word()) return length > 28 ? 0 : 200;
  if (type.kind == Kind::address) return length > 14 ? 0 : length == 0 ? 25 : 80;
  return length == 20 ? 50 : 10;
}

}  // namespace ethidx::abi
