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
