#pragma once

#include "ethidx/base/shared_set.hpp"
#include "ethidx/model/log.hpp"
#include "ethidx/model/move.hpp"

namespace ethidx {

/// Selects logs. Values in one set are alternatives, and an empty set allows any.
struct Filter {
  SharedSet<Address> addresses;
  std::array<SharedSet<Hash32>, max_topics> topics;
  MoveFilter move;  ///< On Aptos, in place of the others.
  /// One of them must have emitted the log, or be one of its topics. Transactions and traces are selected by
  /// these alone, as their sender or receiver.
  SharedSet<Address> accounts;
  bool only_sent = false;  ///< Of the accounts' transactions, it leaves out those that others sent to them.

  [[nodiscard]] bool matches(const LogBody& log) const;
  /// Filters with no accounts, as eth_getLogs takes them, that together select the same logs. Several may
  /// select one log.
  [[nodiscard]] std::vector<Filter> searches() const;
  [[nodiscard]] bool selects_all() const { return *this == Filter{}; }
  /// The number of values at the position that has most.
  [[nodiscard]] int64_t longest_list() const;
  /// How many searches it takes, if one may list `most` values at each position.
  [[nodiscard]] int64_t count_parts(int64_t most) const;
  /// The same filter, but allowing any value at the positions that list more than `most`.
  [[nodiscard]] Filter without_lists_over(int64_t most) const;
  bool operator==(const Filter&) const = default;
};

/// An address as an indexed parameter holds it.
Hash32 as_topic(const Address& address);
/// The last 20 bytes.
Address address_at_end(const Hash32& word);

/// `all`, or a name that is the same whenever the filter is.
std::string default_stream_name(const Filter& filter);

}  // namespace ethidx
