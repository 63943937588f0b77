#pragma once

#include <atomic>

#include "config_names.hpp"
#include "job_registrar.hpp"
#include "output_runner.hpp"
#include "projection_runner.hpp"

namespace ethidx::cli {

/// Runs one chain's plan on threads of its own, so that no chain waits for another.
class ChainIndexer {
 public:
  /// `subject` is the prefix of its lines in the log. `ended` is notified when it has an exit status.
  ChainIndexer(std::shared_ptr<const ChainPlan> plan, pg::Database database, Broker* broker,
               std::string subject, Notifier& ended, const std::stop_token& stop);

  [[nodiscard]] std::shared_ptr<const ChainPlan> plan() const { return plan_.copy(); }
  /// Replaces the plan while running. The new one must pass `ChainPlan::runs_like`.
  void revise(std::shared_ptr<const ChainPlan> plan) { *plan_.lock() = std::move(plan); }

  /// The exit status, once it has ended by itself.
  [[nodiscard]] std::optional<int> status() const { return status_.copy(); }

 private:
  int run(const std::stop_token& stop);
  /// Returns the exit status, or nothing if a follower has lost the leader's lock.
  std::optional<int> run_once(const Chain& chain, const std::stop_token& stop);
  int backfill(ChainRun& chain_run);
  void follow(ChainRun& chain_run);
  /// Posts the jobs, projections and outputs, and returns the thread that posts those of later plans.
  std::jthread post_jobs(ChainRun& chain_run, JobRegistrar& registrar, ProjectionRunner& projections,
                         OutputRunner& outputs, const chain::Tip& tip);

  pg::Database database_;
  Broker* broker_;
  Guarded<std::shared_ptr<const ChainPlan>> plan_;
  Guarded<std::optional<int>> status_;
  StopGroup group_;
  std::jthread thread_;
};

}  // namespace ethidx::cli
