#include "ethidx/model/filter.hpp"

#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"

namespace ethidx {

bool Filter::matches(const LogBody& log) const {
  if (!addresses.empty() && !addresses.contains(log.address)) return false;
  for (size_t position = 0; position < max_topics; ++position) {
    if (topics[position].empty()) continue;
    if (position >= log.topic_count || !topics[position].contains(log.topic_slots[position])) return false;
  }
  return true;
}

int64_t Filter::longest_list() const {
  int64_t longest = std::ssize(addresses);
  for (const auto& alternatives : topics) longest = std::max(longest, std::ssize(alternatives));
  return longest;
}

int64_t Filter::count_parts(int64_t most) const {
  // Beyond this the count makes no difference, and the product could overflow.
  constexpr int64_t countless = 1'000'000;
  const auto parts_of = [most](const auto& list) {
    return std::max<int64_t>(1, (std::ssize(list) + most - 1) / most);
  };
  int64_t parts = parts_of(addresses);
  for (const auto& alternatives : topics) parts = std::min(countless, parts * parts_of(alternatives));
  return parts;
}

Filter Filter::without_lists_over(int64_t most) const {
  Filter wider = *this;
  if (std::ssize(addresses) > most) wider.addresses.clear();
  for (auto& alternatives : wider.topics) {
    if (std::ssize(alternatives) > most) alternatives.clear();
  }
  return wider;
}

std::string default_stream_name(const Filter& filter) {
  if (filter.selects_all()) return "all";
  // Stored streams carry these names, so this spelling must never change.
  std::string spelled;
  for (const Address& address : filter.addresses) append_hex(spelled, address);
  for (const auto& alternatives : filter.topics) {
    spelled += '/';
    for (const Hash32& topic : alternatives) append_hex(spelled, topic);
  }
  for (const auto& names : {filter.move.addresses, filter.move.types}) {
    for (const std::string& name : names) spelled += ';' + name;
  }
  return "filter_" + to_hex(keccak256(spelled)).substr(2, 10);
}

}  // namespace ethidx
