#pragma once

#include <atomic>

#include "ethidx/pipeline/pace.hpp"
#include "ethidx/pipeline/run.hpp"
#include "ethidx/store/writer.hpp"

namespace ethidx::pipeline {

struct PacedJob {
  Job job;
  Pace pace;
};

/// What the workers of one round share.
struct Workshop {
  Run& run;
  std::map<std::string, PacedJob>& jobs;
  Transport& transport;
  store::Writer& writer;
  std::atomic<int> workers = 0;
  std::atomic<int> decoding = 0;  ///< Workers that may be waiting for the database.
};

/// One thread's work: take a task, lease an endpoint, fetch, decode, and hand the rows to the writer.
class Worker {
 public:
  Worker(Workshop& shop, std::string name) : shop_(shop), run_(shop.run), name_(std::move(name)) {}
  ~Worker() { end_execution(std::nullopt); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  void work(const std::stop_token& stop);

 private:
  struct Haul {
    Fetched fetched;
    store::Provenance provenance;
  };

  void handle(std::unique_ptr<Delivery> delivery, const std::stop_token& stop);
  std::optional<Haul> fetch(Delivery& delivery, PacedJob& job, pool::Lease& lease,
                            const std::stop_token& stop);
  void fail(Delivery& delivery, const pool::Lease& lease, const Refusal& refusal);
  void submit(std::shared_ptr<Delivery> delivery, const Job& job, Haul haul, const std::stop_token& stop);
  void begin_execution(RpcId endpoint);
  void end_execution(std::optional<std::string> error);

  Workshop& shop_;
  Run& run_;
  std::string name_;
  std::unique_ptr<ChainSource> source_ = run_.endpoints.make_source();
  std::optional<RpcId> endpoint_;
  int64_t execution_ = 0;
};

}  // namespace ethidx::pipeline
