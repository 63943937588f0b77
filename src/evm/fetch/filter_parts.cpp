#include "filter_parts.hpp"

#include <utility>

namespace ethidx::evm {
namespace {

template <class ListOf>
void split_list(std::vector<Filter>& filters, size_t most, ListOf list_of) {
  std::vector<Filter> parts;
  for (Filter& filter : filters) {
    const auto values = std::exchange(list_of(filter), {});
    parts.push_back(filter);
    for (const auto& value : values) {
      if (list_of(parts.back()).size() == most) parts.push_back(filter);
      list_of(parts.back()).insert(value);
    }
  }
  filters = std::move(parts);
}

}  // namespace

std::vector<Filter> split_filter(const Filter& filter, int64_t most) {
  const auto size = static_cast<size_t>(std::max<int64_t>(most, 1));
  std::vector<Filter> filters = filter.searches();
  split_list(
      filters, size, [](Filter & one) -> auto& { return one.addresses; });
  for (size_t position = 0; position < max_topics; ++position) {
    split_list(
        filters, size, [position](Filter & one) -> auto& { return one.topics.at(position); });
  }
  return filters;
}

}  // namespace ethidx::evm
