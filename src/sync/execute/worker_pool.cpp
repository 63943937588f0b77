#include "worker_pool.hpp"

#include "worker.hpp"

namespace ethidx::sync {
namespace {

constexpr int most_default_workers = 64;
// They come slowly enough for the writer to show that it is the limit.
constexpr auto between_additions = 40ms;
constexpr int most_added_workers = 4;
constexpr int most_head_workers = 4;
constexpr auto time_for_slices_to_grow = 2s;

/// Enough for every endpoint that is up and every core. Up to `most_for_windows`, enough to fill their
/// windows too.
int default_workers(const std::vector<pool::Endpoint>& endpoints, int most_for_windows) {
  int up = 0;
  int slots = 0;
  int windows = 0;
  for (const pool::Endpoint& endpoint : endpoints) {
    if (!endpoint.is_up()) continue;
    ++up;
    slots += endpoint.config.slots;
    windows += std::min(endpoint.config.slots, endpoint.traffic->lock()->window.size());
  }
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(
      std::min(std::max({std::min(windows, most_for_windows), up, cores, pool::least_sharers}), slots), 1,
      most_default_workers);
}

}  // namespace

WorkerPool::WorkerPool(Run& of, Setup given)
    : run(of),
      setup(std::move(given)),
      writer(run.database, setup.lane == Lane::head ? 1 : run.options.writers,
             setup.lane == Lane::head ? pg::Use::brief : pg::Use::bulk, setup.handler,
             [&group = run.group](const std::exception_ptr& failure) { group.fail(failure); }) {}

void WorkerPool::start_threads() {
  const std::optional<int> asked = run.options.workers;
  // Where the writer is the limit, a further worker would only wait for it, with its rows in memory. And
  // larger slices come first, since each slice costs calls for its checks.
  const Instant now = Clock::now();
  const bool grows = now > grown_at_ + between_additions && !writer.is_backed_up() &&
                     now > slice_too_small_at.load() + time_for_slices_to_grow;
  if (grows) grown_at_ = now;
  const int wanted = setup.lane == Lane::head
                         ? std::min(most_head_workers, asked.value_or(most_head_workers))
                         : asked.value_or(default_workers(run.endpoints.pool().snapshot(),
                                                          grows ? size + most_added_workers : 0));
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
