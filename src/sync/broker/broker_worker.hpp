#pragma once

#include "ethidx/chain/live_chain.hpp"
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
  struct LaneWorkers {
    LaneWorkers(Run& run, HeadPoller& poller, Lane lane);

    TaskResolver resolver;
    WorkerPool pool;
  };

  void manage(const std::stop_token& stop);
  /// Starts or stops the threads. Returns the number of those that take backfill tasks.
  int update_threads();
  void record_dead(pg::Session& session);

  chain::LiveChain chain_;  ///< Its tip is the database's, since a task may be of any planner.
  Run run_;
  HeadPoller poller_{run_};
  LaneWorkers head_{run_, poller_, Lane::head};
  LaneWorkers backfill_{run_, poller_, Lane::backfill};
  Instant served_at_ = Clock::now();
  Instant next_warning_;
  size_t deaths_ = 0;
  Instant deaths_since_;
  std::jthread manager_;
  std::jthread refresher_;
};

}  // namespace ethidx::sync
