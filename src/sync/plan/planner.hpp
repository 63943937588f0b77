#pragma once

#include "ethidx/pg/table_watch.hpp"
#include "execute/dispatcher.hpp"

namespace ethidx::sync {

/// Reads what the database lacks, and tells the scheduler. Before that it removes orphaned blocks, and
/// afterwards it looks into what liars have served. It serves one thread.
class Planner {
 public:
  /// A follower gives the target that the last one had reached: blocks from there on go before older ones.
  Planner(Run& run, Dispatcher& dispatcher, std::optional<BlockNumber> left_off_at);

  /// Throws DeepFork.
  void refresh();
  /// Waits a moment, and refreshes if anything has happened that the scheduler cannot know of. Throws
  /// DeepFork.
  void refresh_if_due(const std::stop_token& stop);

 private:
  [[nodiscard]] bool follows() const { return left_off_at_.has_value(); }
  bool has_new_doubt();
  void take_requeued();
  void compare_with_chain();
  void read(bool compares);
  void read_missing();

  Run& run_;
  Dispatcher& dispatcher_;
  std::optional<BlockNumber> left_off_at_;
  pg::Session session_{run_.database, run_.group.token()};
  pg::TableWatch rewrites_{run_.database, {"changes", "suspect_ranges"}, run_.chain().id};
  pg::TableWatch coverage_{run_.database, {"coverage"}, run_.chain().id};
  pg::TableWatch endpoints_{run_.database, {"rpcs"}, run_.chain().id};
  pg::TableWatch dead_tasks_{run_.database, {"dead_tasks"}, run_.chain().id};
  uint64_t board_revision_ = 0;
  uint64_t news_seen_ = 0;
  std::string doubt_;
  BlockRange anchored_;
  bool has_compared_ = false;
  Instant recheck_at_ = Instant::max();  ///< For orphans that the last comparison could not rule out.
  Instant rests_until_;
  Instant next_look_at_coverage_;
};

}  // namespace ethidx::sync
