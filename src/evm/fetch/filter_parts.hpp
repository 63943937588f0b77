#pragma once

#include "ethidx/model/filter.hpp"

namespace ethidx::evm {

/// The most alternatives at one position of the filter.
int64_t longest_list(const Filter& filter);

/// Filters that together select what `filter` does, each log once, with no list longer than `most`.
std::vector<Filter> split_filter(const Filter& filter, int64_t most);

}  // namespace ethidx::evm
