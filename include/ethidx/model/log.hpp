#pragma once

#include "ethidx/base/bytes.hpp"
#include "ethidx/model/block_range.hpp"

namespace ethidx {

constexpr size_t max_topics = 4;

/// What consensus covers of a log: all that filtering and decoding look at.
struct LogBody {
  Address address{};
  uint8_t topic_count = 0;
  std::array<Hash32, max_topics> topic_slots{};
  Bytes data;

  [[nodiscard]] std::span<const Hash32> topics() const { return {topic_slots.data(), topic_count}; }
  bool operator==(const LogBody&) const = default;
};

/// A log's place on its chain, which is the key of `events`.
struct LogKey {
  BlockNumber block_number = 0;
  int64_t transaction_index = 0;
  int64_t log_index = 0;

  auto operator<=>(const LogKey&) const = default;  // NOLINT(modernize-use-nullptr): a false report
};

/// A place among a chain's logs. A log's index counts through its whole block.
struct LogPlace {
  BlockNumber block = 0;
  int64_t log_index = 0;

  auto operator<=>(const LogPlace&) const = default;  // NOLINT(modernize-use-nullptr): a false report
};

/// The logs from one place up to another, which is left out.
struct LogSpan {
  LogPlace from;
  LogPlace until{max_block};

  [[nodiscard]] bool contains(LogPlace place) const { return from <= place && place < until; }
  auto operator<=>(const LogSpan&) const = default;  // NOLINT(modernize-use-nullptr): a false report
};

struct Log {
  [[nodiscard]] LogPlace place() const { return {key.block_number, key.log_index}; }

  LogKey key;
  Hash32 block_hash{};
  Hash32 transaction_hash{};
  int64_t timestamp_s = 0;  ///< 0 until it is known.
  LogBody body;
};

}  // namespace ethidx
