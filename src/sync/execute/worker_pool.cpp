#include "worker_pool.hpp"

#include "worker.hpp"

namespace ethidx::sync {
namespace {

constexpr int most_default_workers = 64;
constexpr int most_head_workers = 4;

/// Enough for every endpoint that is up and every core, and to fill the round trips to a lone one.
int default_workers(const std::vector<pool::Endpoint>& endpoints) {
  int up = 0;
  int slots = 0;
  for (const pool::Endpoint& endpoint : endpoints) {
    up += endpoint.is_up() ? 1 : 0;
    slots += endpoint.is_up() ? endpoint.config.slots : 0;
  }
  const int wanted = std::max({up, static_cast<int>(std::thread::hardware_concurrency()), default_slots});
  return std::clamp(std::min(wanted, slots), 1, most_default_workers);
}

}  // namespace

WorkerPool::WorkerPool(Run& of, Setup given)
    : run(of),
      setup(std::move(given)),
      writer(run.database, setup.lane == Lane::head ? 1 : store::Writer::connections_for_bulk(),
             setup.lane == Lane::head ? pg::Use::brief : pg::Use::bulk, setup.handler,
             [&group = run.group](const std::exception_ptr& failure) { group.fail(failure); }) {}

void WorkerPool::start_threads() {
  const std::optional<int> asked = run.options.workers;
  const int wanted = setup.lane == Lane::head
                         ? std::min(most_head_workers, asked.value_or(most_head_workers))
                         : asked.value_or(default_workers(run.endpoints.pool().snapshot()));
  for (size = std::max<int>(size, wanted); static_cast<int>(workers_.size()) < wanted;) {
    const std::string name = fmt::format("{}-{}-{}", setup.lane == Lane::head ? "head" : "worker",
                                         setup.process, workers_.size() + 1);
    workers_.push_back(
        run.group.spawn([this, name](const std::stop_token& stop) { Worker(*this, name).work(stop); }));
  }
}

void WorkerPool::stop_threads() {
  for (std::jthread& worker : workers_) worker.request_stop();
  workers_.clear();
}

SliceSizer& WorkerPool::sizer_for(const JobGroup& jobs) {
  return (*sizers_.lock())[{jobs.front()->key(), jobs.size()}];
}

store::ChunkHandler storing(const Chain& chain) {
  return [&chain](pg::Session& session, std::span<const store::Chunk> chunks) {
    return store::store_chunks(session, chain, chunks);
  };
}

}  // namespace ethidx::sync
