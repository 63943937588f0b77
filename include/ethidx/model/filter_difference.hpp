#pragma once

#include "ethidx/model/filter.hpp"

namespace ethidx {

/// Whether `outer` selects every log that `inner` does.
bool contains(const Filter& outer, const Filter& inner);

/// False only if no log can match both.
bool may_overlap(const Filter& one, const Filter& other);

/// Widens `filter` as little as it takes to contain `other` too.
void widen(Filter& filter, const Filter& other);

/// The logs of `filter` that `taken` does not select, if those are some but not all, and a filter can say so.
std::optional<Filter> difference(const Filter& filter, const Filter& taken);

}  // namespace ethidx
