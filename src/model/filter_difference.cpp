#include "ethidx/model/filter_difference.hpp"

namespace ethidx {
namespace {

template <class Value>
bool allows_all_of(const SharedSet<Value>& outer, const SharedSet<Value>& inner) {
  return outer.empty() || outer == inner || (!inner.empty() && std::ranges::includes(outer, inner));
}

/// Calls `visit` with the two filters' values at each position.
template <class First, class Visit>
void for_each_position(First& first, const Filter& second, Visit visit) {
  visit(first.addresses, second.addresses);
  for (size_t position = 0; position < max_topics; ++position)
    visit(first.topics.at(position), second.topics.at(position));
}

}  // namespace

bool contains(const Filter& outer, const Filter& inner) {
  // A filter without accounts selects transactions by their logs, which an account's need not have.
  const bool has_accounts_of_inner = outer.accounts.empty() ? inner.accounts.empty() || outer.selects_all()
                                                            : allows_all_of(outer.accounts, inner.accounts) &&
                                                                  (!outer.only_sent || inner.only_sent);
  bool holds = has_accounts_of_inner && contains(outer.move, inner.move);
  for_each_position(outer, inner, [&](auto& wide, auto& narrow) { holds &= allows_all_of(wide, narrow); });
  return holds;
}

bool may_overlap(const Filter& one, const Filter& other) {
  bool may = may_overlap(one.move, other.move);
  for_each_position(one, other, [&](auto& own, auto& others) {
    may &= own.empty() || others.empty() ||
           std::ranges::any_of(others, [&](const auto& value) { return own.contains(value); });
  });
  return may;
}

void widen(Filter& filter, const Filter& other) {
  for_each_position(filter, other, [](auto& own, auto& others) {
    if (others.empty()) own.clear();
    if (!allows_all_of(own, others)) own.edit().insert(others.begin(), others.end());
  });
}

std::optional<Filter> difference(const Filter& filter, const Filter& taken) {
  // A log may involve an account of each, so fewer accounts would not select only the rest.
  if (!filter.accounts.empty() || !taken.accounts.empty()) return std::nullopt;
  Filter rest = filter;
  int wider_positions = 0;
  size_t removed = 0;
  for_each_position(rest, taken, [&](auto& own, auto& others) {
    if (allows_all_of(others, own)) return;
    ++wider_positions;
    removed += std::erase_if(own.edit(), [&](const auto& value) { return others.contains(value); });
  });
  return wider_positions == 1 && removed > 0 ? std::optional(rest) : std::nullopt;
}

}  // namespace ethidx
