#pragma once

#include "ethidx/model/filter.hpp"

namespace ethidx {

/// Whether `outer` selects every log that `inner` does.
bool contains(const Filter& outer, const Filter& inner);

/// The logs of `filter` that `taken` does not select, if those are some but not all, and a filter can say so.
std::optional<Filter> difference(const Filter& filter, const Filter& taken);

}  // namespace ethidx
