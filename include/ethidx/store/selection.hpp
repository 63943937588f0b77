#pragma once

#include "ethidx/model/filter.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// Stored rows of one chain: the events that a filter matches, or their transactions.
struct Selection {
  ChainId chain_id = 0;
  TaskCode task = TaskCode::events;
  Filter filter;
  std::optional<int64_t> factory_id;  ///< Narrows it to that factory's children.

  [[nodiscard]] bool selects_all() const { return filter.selects_all() && !factory_id; }
};

/// That of the stream of this name, if it is stored.
std::optional<Selection> stream_selection(Connection& db, ChainId chain_id, TaskCode task,
                                          std::string_view stream);

/// SQL that is true for the selected rows of the task's table. Values are written out, for the planner.
std::string selected_rows(Connection& db, const Selection& selection, BlockRange blocks);

/// What the streams hold of a selection.
class Holdings {
 public:
  Holdings(Connection& db, const Selection& selection);

  /// The blocks that the streams with any such rows have stored, and those with the ones they still want.
  [[nodiscard]] const RangeSet& stored() const { return stored_; }
  [[nodiscard]] const RangeSet& known() const { return known_; }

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
  std::set<std::string> narrower_;
  BlockNumber head_ = 0;
};

}  // namespace ethidx::store
