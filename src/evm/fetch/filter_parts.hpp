#pragma once

#include "ethidx/model/filter.hpp"

namespace ethidx::evm {

/// Filters that together select what `filter` does, each log once, with no list longer than `most`.
std::vector<Filter> split_filter(const Filter& filter, int64_t most);

}  // namespace ethidx::evm
