#pragma once

#include "ethidx/store/dataset.hpp"

namespace ethidx::store {

/// Takes one stream's rows out of some blocks, and leaves those of every other. A narrower stream may have
/// relied on its coverage and have none of its own, so that one inherits it.
class StreamRelease {
 public:
  /// The blocks must be locked. Throws UsageError if the rows of such a stream cannot be told from the rest.
  StreamRelease(pg::Connection& db, const Chain& chain, StreamId stream_id, BlockRange blocks);

  /// Whether no other stream has or inherits any of the blocks.
  [[nodiscard]] bool is_alone() const;
  void remove_rows() const;
  /// Needs the bookkeeping lock, and the stream's coverage as it was.
  void pass_on_coverage() const;

 private:
  struct Part {
    const Dataset* dataset = nullptr;
    StreamSelection own;
    std::vector<Dataset::Sharer> sharers;
  };

  pg::Connection& db_;
  BlockRange blocks_;
  std::vector<Part> parts_;
};

}  // namespace ethidx::store
