#pragma once

#include "ethidx/store/catalog/selection.hpp"

namespace ethidx::store {

/// What the streams hold of a selection.
class SelectionCoverage {
 public:
  SelectionCoverage(pg::Connection& db, const Selection& selection);

  /// The blocks that the streams with any such rows have stored, and those with the ones they still want.
  [[nodiscard]] const RangeSet& stored() const { return stored_; }
  [[nodiscard]] const RangeSet& known() const { return known_; }
  /// Of those known, the blocks that a stream had and that were removed on purpose. They are among the gaps.
  [[nodiscard]] const RangeSet& removed() const { return removed_; }

  /// An end that is not given is that of what is known.
  [[nodiscard]] RangeSet gaps(std::optional<BlockNumber> from, std::optional<BlockNumber> to) const;
  /// The streams that hold parts of the selection, where none holds the whole. The gaps are then theirs.
  [[nodiscard]] const std::set<std::string>& narrower_streams() const { return narrower_; }

 private:
  /// Rows that are whole in `held`, and are expected throughout `extent`.
  struct Part {
    RangeSet held;
    BlockRange extent;
  };

  std::vector<Part> parts_;
  RangeSet stored_;
  RangeSet known_;
  RangeSet removed_;
  std::set<std::string> narrower_;
  BlockNumber head_ = 0;
};

}  // namespace ethidx::store
