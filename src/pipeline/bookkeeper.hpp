#pragma once

#include "ethidx/pipeline/run.hpp"

namespace ethidx::pipeline {

/// Copies a run's figures and dead tasks from the ledger to the database, every second and at the end.
/// It also takes up the dead tasks that were requeued there.
class Bookkeeper {
 public:
  explicit Bookkeeper(Run& run, store::Role role = store::Role::plans);
  /// Closes the run's row with `status`, without waiting long for a database that is gone.
  ~Bookkeeper();
  Bookkeeper(const Bookkeeper&) = delete;
  Bookkeeper& operator=(const Bookkeeper&) = delete;

  void set_status(std::string_view status) { status_ = status; }

 private:
  void save(std::string_view status);
  void take_requeued();
  void tidy();

  Run& run_;
  std::stop_source abandon_;
  store::Session session_;
  store::RunId id_ = 0;
  int held_in_generation_ = 0;
  std::vector<Ledger::Death> unsaved_deaths_;
  Instant sampled_at_ = Clock::now();
  Instant next_thinning_;
  std::string_view status_ = "failed";

  std::jthread thread_;
};

}  // namespace ethidx::pipeline
