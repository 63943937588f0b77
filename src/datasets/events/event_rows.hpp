#pragma once

#include <functional>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/decoding.hpp"
#include "ethidx/model/log.hpp"
#include "ethidx/pg/copy_buffer.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::datasets {

/// Rows of `events`, ready for COPY, in the order added.
class EventRows final : public store::EncodedRows {
 public:
  /// Sees a row's block, and its body without the data.
  using Selector = std::function<bool(BlockNumber, const LogBody&)>;

  void add(ChainId chain_id, const Log& log, const DecodedLog& decoded);

  /// Appends the rows that `selector` takes to `pieces`, and returns how many they are.
  int64_t select(const Selector& selector, std::vector<std::string_view>& pieces) const;

  [[nodiscard]] std::vector<BlockNumber> blocks() const override;
  [[nodiscard]] size_t byte_count() const override;

  /// The columns in the order of the rows, joined by commas, each after `prefix`.
  static std::string columns(std::string_view prefix = "");
  /// Those of them that come from the chain.
  static std::string raw_columns(std::string_view prefix = "");

  std::vector<Hash32> unknown_topics;
  int64_t abi_revision = 0;  ///< Of the ABIs that decoded them.

 private:
  struct Mark {
    size_t end = 0;
    BlockNumber block = 0;
    LogBody body;
  };

  /// Buffers of one size can take each other's place. Those of many sizes would leave the heap half empty.
  struct Page {
    pg::CopyBuffer buffer;
    std::vector<Mark> marks;
  };

  Page& page_with_room();

  std::vector<Page> pages_;
};

}  // namespace ethidx::datasets
