#pragma once

#include "ethidx/chain/canonical_chain.hpp"
#include "ethidx/config/block_expression.hpp"
#include "ethidx/endpoints/chain_view.hpp"

namespace ethidx::config {

/// A `--from` and a `--to`, checked as far as they can be without the chain.
class RangeRequest {
 public:
  enum class End { required, optional };

  RangeRequest(const Settings& settings, End end);

  [[nodiscard]] bool follows() const { return !to_text_; }
  /// The same whenever the flags mean the same.
  [[nodiscard]] std::string spelling() const;
  /// The last block, if it does not depend on the chain.
  [[nodiscard]] std::optional<BlockNumber> fixed_end() const;
  /// The first block, if it does not.
  [[nodiscard]] std::optional<BlockNumber> fixed_start() const;
  [[nodiscard]] bool starts_at_deployment() const { return from_.kind == BlockExpression::Kind::deployment; }
  /// With no `--to` it ends at `max_block`. If it starts at a deployment, the caller must have found that.
  [[nodiscard]] BlockRange resolve(endpoints::ChainView& view, const chain::Tip& tip,
                                   std::optional<BlockNumber> deployed_in = std::nullopt) const;

 private:
  void require_order(BlockRange blocks) const;

  Value from_text_;
  std::optional<Value> to_text_;
  BlockExpression from_;
  BlockExpression to_;
};

}  // namespace ethidx::config
