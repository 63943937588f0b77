#pragma once

#include "ethidx/chain/live_chain.hpp"
#include "execute/local_executor.hpp"
#include "task_resolver.hpp"

namespace ethidx::sync {

/// The workers that take one chain's tasks from the broker, whoever published them, for as long as it exists.
class BrokerWorker {
 public:
  /// Null without a broker, or for a run that only plans.
  static std::unique_ptr<BrokerWorker> open(Run& run);

  explicit BrokerWorker(Run& run);
  ~BrokerWorker();
  BrokerWorker(const BrokerWorker&) = delete;
  BrokerWorker& operator=(const BrokerWorker&) = delete;

 private:
  struct Bench {
    Bench(Run& run, HeadPoller& lookout, Lane lane);

    TaskResolver intake;
    LocalExecutor crew;
  };

  void manage(const std::stop_token& stop);
  /// Returns the number of threads that take backfill tasks.
  int staff();
  void record_dead(pg::Session& session);

  chain::LiveChain chain_;  ///< Its tip is the database's, since a task may be of any planner.
  Run run_;
  HeadPoller lookout_{run_};
  Bench head_{run_, lookout_, Lane::head};
  Bench backfill_{run_, lookout_, Lane::backfill};
  Instant served_at_ = Clock::now();
  Instant next_warning_;
  size_t deaths_ = 0;
  Instant deaths_since_;
  std::jthread manager_;
  std::jthread refresher_;
};

}  // namespace ethidx::sync
