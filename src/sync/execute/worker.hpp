#pragma once

#include "ethidx/endpoints/cross_check.hpp"
#include "plan/fetch_plan.hpp"
#include "worker_pool.hpp"

namespace ethidx::sync {

/// One thread's work: take a task, lease an endpoint, fetch, decode, and hand the rows to the writer.
class Worker {
 public:
  Worker(WorkerPool& workers, std::string name)
      : workers_(workers), run_(workers.run), name_(std::move(name)) {}
  ~Worker() { end_execution(std::nullopt); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  void work(const std::stop_token& stop);

 private:
  struct FetchResult {
    Fetched fetched;
    store::Provenance provenance;
    bool above_finality = false;
    FetchRequest request;
    pool::Offer offer;
    std::string label;
    RangeSet disputed;
    int64_t known_lies = 0;  ///< Of the endpoint, before the fetch.
  };

  void take_up(std::unique_ptr<Delivery> delivery, const std::stop_token& stop);
  void handle(std::unique_ptr<Delivery> delivery, const ResolvedTask& resolved, const std::stop_token& stop);
  std::optional<FetchResult> fetch(Delivery& delivery, const ResolvedTask& resolved, const FetchPlan& plan,
                                   pool::Lease& lease, const std::stop_token& stop);
  /// Returns false if the task has been handed back.
  bool cross_check(Delivery& delivery, const FetchPlan& plan, FetchResult& result,
                   const std::stop_token& stop);
  void hand_back(Delivery& delivery, RpcId endpoint, const std::string& label, const Refusal& refusal,
                 const std::stop_token& stop);
  endpoints::Inquiry inquiry(const std::stop_token& stop);
  void submit(std::shared_ptr<Delivery> delivery, const FetchPlan& plan, FetchResult result,
              const std::stop_token& stop);
  void begin_execution(RpcId endpoint);
  void end_execution(std::optional<std::string> error);

  WorkerPool& workers_;
  Run& run_;
  std::string name_;
  bool is_urgent_ = workers_.setup.lane == Lane::head;
  std::unique_ptr<ChainSource> source_ = run_.endpoints.make_source();
  std::optional<RpcId> endpoint_;
  int64_t execution_ = 0;
};

}  // namespace ethidx::sync
