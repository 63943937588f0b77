#include "filter_parts.hpp"

namespace ethidx::evm {
namespace {

template <class ListOf>
void split_list(std::vector<Filter>& filters, size_t most, ListOf list_of) {
  std::vector<Filter> parts;
  for (Filter& filter : filters) {
    auto values = std::move(list_of(filter));
    list_of(filter).clear();
    do {
      Filter& part = parts.emplace_back(filter);
      while (!values.empty() && list_of(part).size() < most)
        list_of(part).insert(values.extract(values.begin()));
    } while (!values.empty());
  }
  filters = std::move(parts);
}

}  // namespace

int64_t longest_list(const Filter& filter) {
  size_t longest = filter.addresses.size();
  for (const auto& alternatives : filter.topics) longest = std::max(longest, alternatives.size());
  return static_cast<int64_t>(longest);
}

std::vector<Filter> split_filter(const Filter& filter, int64_t most) {
  const auto size = static_cast<size_t>(std::max<int64_t>(most, 1));
  std::vector<Filter> filters{filter};
  split_list(
      filters, size, [](Filter & one) -> auto& { return one.addresses; });
  for (size_t position = 0; position < max_topics; ++position) {
    split_list(
        filters, size, [position](Filter & one) -> auto& { return one.topics.at(position); });
  }
  return filters;
}

}  // namespace ethidx::evm
