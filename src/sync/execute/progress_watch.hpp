#pragma once

#include "executor.hpp"

namespace ethidx::sync {

/// Watches a backfill while it has work: shows its progress, and speaks up when nothing moves.
class ProgressWatch {
 public:
  ProgressWatch(Run& run, const Executor& executor) : run_(run), executor_(executor) {
    run.metrics.note_progress();
  }

  /// Call it often. Returns why the backfill should be given up, if it should.
  std::optional<std::string> review();

 private:
  static constexpr auto first_stall_warning = 10s;

  void warn_of_slow_commits(bool is_storing);

  Run& run_;
  const Executor& executor_;
  Instant next_review_;
  Duration next_warning_ = first_stall_warning;
  Duration next_commit_warning_ = first_stall_warning;
  Instant committed_at_ = Clock::now();
  int64_t committed_blocks_ = 0;
};

}  // namespace ethidx::sync
