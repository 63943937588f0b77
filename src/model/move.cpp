#include "ethidx/model/move.hpp"

namespace ethidx {
namespace {

std::string_view before(char mark, std::string_view type) {
  return type.substr(0, type.find(mark));
}

using Names = std::set<std::string, std::less<>>;

bool allows(const Names& names, std::string_view name) {
  return names.empty() || names.contains(name) || names.contains(before('<', name));
}

bool allows_all(const Names& outer, const Names& inner) {
  return outer.empty() ||
         (!inner.empty() && std::ranges::all_of(inner, [&](auto& name) { return allows(outer, name); }));
}

bool share_any(const Names& one, const Names& other) {
  const auto allows_any = [](const Names& outer, const Names& inner) {
    return outer.empty() || std::ranges::any_of(inner, [&](auto& name) { return allows(outer, name); });
  };
  return allows_any(one, other) || allows_any(other, one);
}

}  // namespace

std::string_view MoveEvent::name() const {
  const std::string_view bare = before('<', type);
  const size_t address_end = bare.find("::");
  return address_end == std::string_view::npos ? bare : bare.substr(address_end + 2);
}

bool MoveFilter::matches(const MoveEvent& event) const {
  return allows(types, event.type) && allows(addresses, before(':', event.type)) &&
         (!handle || (event.handle == handle->id && event.sequence_number >= handle->first_sequence_number));
}

bool contains(const MoveFilter& outer, const MoveFilter& inner) {
  return allows_all(outer.types, inner.types) && allows_all(outer.addresses, inner.addresses) &&
         (!outer.handle || (inner.handle && outer.handle->id == inner.handle->id &&
                            outer.handle->first_sequence_number <= inner.handle->first_sequence_number));
}

bool may_overlap(const MoveFilter& one, const MoveFilter& other) {
  return share_any(one.types, other.types) && share_any(one.addresses, other.addresses) &&
         (!one.handle || !other.handle || one.handle->id == other.handle->id);
}

}  // namespace ethidx
