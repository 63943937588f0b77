#include "ethidx/model/move.hpp"

namespace ethidx {
namespace {

std::string_view before(char mark, std::string_view type) {
  return type.substr(0, type.find(mark));
}

}  // namespace

std::string_view MoveEvent::name() const {
  const std::string_view bare = before('<', type);
  const size_t address_end = bare.find("::");
  return address_end == std::string_view::npos ? bare : bare.substr(address_end + 2);
}

bool MoveFilter::matches(const MoveEvent& event) const {
  return (types.empty() || types.contains(event.type) || types.contains(before('<', event.type))) &&
         (addresses.empty() || addresses.contains(before(':', event.type))) &&
         (!handle || (event.handle == handle->id && event.sequence_number >= handle->first_sequence_number));
}

}  // namespace ethidx
