#pragma once

#include <set>

#include "ethidx/base/bytes.hpp"
#include "ethidx/model/block_range.hpp"

// Aptos, where a ledger version stands for a block. Addresses have 64 digits, in types too.

namespace ethidx {

/// What the events of one handle carry.
struct HandleId {
  std::string address;
  int64_t creation_number = 0;

  bool operator==(const HandleId&) const = default;
};

/// A field of a resource, which numbers its events from 0.
struct Handle {
  std::string account;  ///< It holds the resource.
  std::string resource;
  std::string field;
  HandleId id;
  int64_t first_sequence_number = 0;

  bool operator==(const Handle&) const = default;
};

struct MoveEvent {
  BlockNumber version = 0;
  int64_t index = 0;  ///< Among all the events of its transaction.
  int64_t timestamp_us = 0;
  Hash32 transaction_hash{};
  std::string type;
  HandleId handle;
  int64_t sequence_number = 0;
  std::string data;  ///< JSON that jsonb takes.

  /// As `module::Name`.
  [[nodiscard]] std::string_view name() const;
};

/// Values in one set are alternatives, and an empty set allows any.
struct MoveFilter {
  std::set<std::string, std::less<>> types;      ///< One without type arguments allows any arguments.
  std::set<std::string, std::less<>> addresses;  ///< Where the type is declared.
  std::optional<Handle> handle;

  /// It does not look at the data.
  [[nodiscard]] bool matches(const MoveEvent& event) const;
  bool operator==(const MoveFilter&) const = default;
};

/// Whether `outer` selects every event that `inner` does.
bool contains(const MoveFilter& outer, const MoveFilter& inner);

/// False only if no event can match both.
bool may_overlap(const MoveFilter& one, const MoveFilter& other);

}  // namespace ethidx
