#pragma once

#include "ethidx/model/filter.hpp"

namespace ethidx {

/// Whether `outer` selects every log that `inner` does.
bool contains(const Filter& outer, const Filter& inner);

bool contains(const MoveFilter& outer, const MoveFilter& inner);

/// False only if no event can match both.
bool may_overlap(const MoveFilter& one, const MoveFilter& other);

/// The logs of `filter` that `taken` does not select, if those are some but not all, and a filter can say so.
std::optional<Filter> difference(const Filter& filter, const Filter& taken);

}  // namespace ethidx
