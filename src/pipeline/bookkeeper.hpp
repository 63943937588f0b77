#pragma once

#include "ethidx/pipeline/run.hpp"

namespace ethidx::pipeline {

/// Copies a run's figures and dead tasks from the ledger to the database, every second and at the end.
class Bookkeeper {
 public:
  explicit Bookkeeper(Run& run);
  /// Closes the run's row with `status`, without waiting long for a database that is gone.
  ~Bookkeeper();
  Bookkeeper(const Bookkeeper&) = delete;
  Bookkeeper& operator=(const Bookkeeper&) = delete;

  void set_jobs(std::vector<Job> jobs) { *jobs_.lock() = std::move(jobs); }
  void set_status(std::string_view status) { status_ = status; }

 private:
  void save(std::string_view status);

  Run& run_;
  std::stop_source abandon_;
  store::Session session_;
  store::RunId id_ = 0;
  int held_in_generation_ = 0;
  size_t saved_dead_ = 0;
  std::string_view status_ = "failed";
  Guarded<std::vector<Job>> jobs_;
  std::jthread thread_;
};

}  // namespace ethidx::pipeline
