#pragma once

#include "ethidx/pg/locks.hpp"
#include "ethidx/sync/run.hpp"

namespace ethidx::sync {

/// Copies a run's figures and dead tasks to the database: every second while there are new ones, and at the
/// end.
class MetricsFlusher {
 public:
  explicit MetricsFlusher(Run& run, store::Role role = store::Role::plans);
  /// Closes the run's row with `status`, without waiting long for a database that is gone.
  ~MetricsFlusher();
  MetricsFlusher(const MetricsFlusher&) = delete;
  MetricsFlusher& operator=(const MetricsFlusher&) = delete;

  void set_status(std::string_view status) { status_ = status; }

 private:
  void save(std::string_view status);
  /// Returns the revision of the board that they are of.
  uint64_t save_jobs(pg::Connection& db) const;
  void tidy();

  Run& run_;
  std::stop_source abandon_;
  pg::Session session_;
  store::RunId id_ = 0;
  uint64_t saved_revision_ = 0;
  std::optional<pg::SessionLock> lock_;
  std::vector<RunMetrics::Death> unsaved_deaths_;
  Instant sampled_at_ = Clock::now();
  Instant next_thinning_;
  std::string_view status_ = "failed";

  std::jthread thread_;
};

}  // namespace ethidx::sync
