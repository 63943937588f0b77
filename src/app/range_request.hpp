#pragma once

#include "ethidx/app/block_expression.hpp"
#include "ethidx/pipeline/chain_view.hpp"

namespace ethidx::app {

/// A `--from` and a `--to`, checked as far as they can be without the chain.
class RangeRequest {
 public:
  explicit RangeRequest(const Settings& settings);

  /// The last block, if it does not depend on the chain.
  [[nodiscard]] std::optional<BlockNumber> fixed_end() const;
  [[nodiscard]] BlockRange resolve(pipeline::ChainView& view, const pipeline::Tip& tip) const;

 private:
  void require_order(BlockRange blocks) const;

  Value from_text_;
  Value to_text_;
  BlockExpression from_;
  BlockExpression to_;
};

}  // namespace ethidx::app
