#include "ethidx/model/filter.hpp"

#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"

namespace ethidx {
namespace {

bool involves(const LogBody& log, const SharedSet<Address>& accounts) {
  const auto is_account = [&](const Hash32& topic) {
    const Address address = address_at_end(topic);
    return accounts.contains(address) && as_topic(address) == topic;
  };
  return accounts.contains(log.address) || std::ranges::any_of(log.topics(), is_account);
}

/// Returns whether any value is left.
template <class Value>
bool narrow_to(SharedSet<Value>& allowed, const SharedSet<Value>& values) {
  if (allowed.empty()) {
    allowed = values;
  } else {
    std::erase_if(allowed.edit(), [&](const Value& value) { return !values.contains(value); });
  }
  return !allowed.empty();
}

}  // namespace

Hash32 as_topic(const Address& address) {
  Hash32 topic{};
  std::ranges::copy(address, topic.end() - sizeof address);
  return topic;
}

Address address_at_end(const Hash32& word) {
  Address address;
  std::copy(word.end() - sizeof address, word.end(), address.begin());
  return address;
}

bool Filter::matches(const LogBody& log) const {
  if (!addresses.empty() && !addresses.contains(log.address)) return false;
  for (size_t position = 0; position < max_topics; ++position) {
    if (topics[position].empty()) continue;
    if (position >= log.topic_count || !topics[position].contains(log.topic_slots[position])) return false;
  }
  return accounts.empty() || involves(log, accounts);
}

std::vector<Filter> Filter::searches() const {
  if (accounts.empty()) return {*this};
  SharedSet<Hash32> as_topics;
  for (const Address& account : accounts) as_topics.insert(as_topic(account));
  std::vector<Filter> all;
  if (Filter emitted{addresses, topics}; narrow_to(emitted.addresses, accounts)) all.push_back(emitted);
  // An anonymous event has a parameter in its first topic too.
  for (size_t position = 0; position < max_topics; ++position) {
    if (Filter named{addresses, topics}; narrow_to(named.topics.at(position), as_topics))
      all.push_back(named);
  }
  return all;
}

int64_t Filter::longest_list() const {
  int64_t longest = std::max(std::ssize(addresses), std::ssize(accounts));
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
  if (accounts.empty()) return parts;
  return std::min(countless, parts * parts_of(accounts) * static_cast<int64_t>(1 + max_topics));
}

Filter Filter::without_lists_over(int64_t most) const {
  Filter wider = *this;
  if (std::ssize(addresses) > most) wider.addresses.clear();
  if (std::ssize(accounts) > most) wider.accounts.clear();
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
  for (const Address& account : filter.accounts) append_hex(spelled += '@', account);
  if (filter.only_sent) spelled += '>';
  return "filter_" + to_hex(keccak256(spelled)).substr(2, 10);
}

}  // namespace ethidx
