#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::datasets {

/// Events that were added to stored blocks, removed or altered, with enough of each to tell its streams.
class ChangedEvents {
 public:
  /// The columns of the row `e` that `add` reads first.
  static constexpr std::string_view columns =
      "e.block_number, e.contract_address, e.event_signature, e.topic_1, e.topic_2, e.topic_3";
  static constexpr int column_count = 6;

  void add(const pg::Row& row);
  /// For each stream that takes any of them, and has or wants its block, the span of those blocks. Those that
  /// no stream takes are under 0.
  [[nodiscard]] std::map<StreamId, BlockRange> by_stream(pg::Connection& db, const Stream& writer) const;

 private:
  std::array<std::vector<pg::Argument>, column_count> values_;
};

}  // namespace ethidx::datasets
