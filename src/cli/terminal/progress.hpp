#pragma once

#include <deque>

#include "ethidx/sync/run_metrics.hpp"

namespace ethidx::cli {

/// A bar on a terminal, and otherwise a plain line now and then.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ~ProgressDisplay() { clear(); }
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void show(const sync::Progress& progress);
  void clear() const;

 private:
  bool on_terminal_;
  std::deque<store::RunTotals> recent_;
  Duration next_line_ = 1s;
  Duration moved_at_{};
};

}  // namespace ethidx::cli
