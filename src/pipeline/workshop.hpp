#pragma once

#include "crew.hpp"
#include "ethidx/pipeline/live_chain.hpp"
#include "intake.hpp"

namespace ethidx::pipeline {

/// The workers that take one chain's tasks from the broker, whoever published them, for as long as it exists.
class Workshop {
 public:
  /// Null without a broker, or for a run that only plans.
  static std::unique_ptr<Workshop> open(Run& run);

  explicit Workshop(Run& run);
  ~Workshop();
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

 private:
  struct Bench {
    Bench(Run& run, Lookout& lookout, Lane lane);

    Intake intake;
    Crew crew;
  };

  void manage(const std::stop_token& stop);
  /// Returns the number of threads that take backfill tasks.
  int staff();
  void record_dead(store::Session& session);

  LiveChain chain_;  ///< Its tip is the database's, since a task may be of any planner.
  Run run_;
  Lookout lookout_{run_};
  Bench head_{run_, lookout_, Lane::head};
  Bench backfill_{run_, lookout_, Lane::backfill};
  Instant served_at_ = Clock::now();
  Instant next_warning_;
  size_t deaths_ = 0;
  Instant deaths_since_;
  std::jthread manager_;
  std::jthread refresher_;
};

}  // namespace ethidx::pipeline
