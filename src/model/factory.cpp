#include "ethidx/model/factory.hpp"

namespace ethidx {

Filter FactoryRule::parent_filter() const {
  Filter filter{addresses};
  for (const Announcement& announcement : announcements) filter.topics[0].insert(announcement.topic);
  return filter;
}

void Children::add(ChildList more) {
  if (more.empty()) return;
  std::ranges::sort(more);
  auto merged = std::make_shared<ChildList>(sorted_->size() + more.size());
  std::ranges::merge(*sorted_, more, merged->begin());
  sorted_ = std::move(merged);
}

bool Children::include(const Address& address, BlockNumber block) const {
  const auto child = std::ranges::lower_bound(*sorted_, address, {}, &ChildList::value_type::first);
  return child != sorted_->end() && child->first == address && child->second <= block;
}

std::optional<std::set<Address>> Children::listed(BlockNumber block, size_t most) const {
  std::set<Address> addresses;
  for (const auto& [address, announced_in] : *sorted_) {
    if (announced_in <= block) addresses.insert(addresses.end(), address);
    if (addresses.size() > most) return std::nullopt;
  }
  return addresses;
}

}  // namespace ethidx
