#include "local_executor.hpp"

#include <unistd.h>

#include "ethidx/base/process.hpp"
#include "worker.hpp"

namespace ethidx::sync {
namespace {

constexpr int most_default_workers = 64;
constexpr int most_head_workers = 4;
constexpr auto last_commit_patience = 3s;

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

LocalExecutor::LocalExecutor(Run& of, std::vector<Assignment> work, Terms agreed)
    : Executor(of, std::move(work)),
      terms(std::move(agreed)),
      transport(run.options.make_transport(terms.queue_capacity)),
      writer(run.database, terms.connections, terms.lane == Lane::head ? pg::Use::brief : pg::Use::bulk,
             terms.handler,
             [&group = run.group](const std::exception_ptr& failure) { group.fail(failure); }) {}

void LocalExecutor::start() {
  const std::optional<int> asked = run.options.workers;
  const int wanted = terms.lane == Lane::head
                         ? std::min(most_head_workers, asked.value_or(most_head_workers))
                         : asked.value_or(default_workers(run.endpoints.pool().snapshot()));
  for (size = std::max<int>(size, wanted); static_cast<int>(workers_.size()) < wanted;) {
    const std::string process = terms.take_up ? process_name() : std::to_string(getpid());
    const std::string name =
        fmt::format("{}-{}-{}", terms.lane == Lane::head ? "head" : "worker", process, workers_.size() + 1);
    workers_.push_back(
        run.group.spawn([this, name](const std::stop_token& stop) { Worker(*this, name).work(stop); }));
  }
}

void LocalExecutor::stop() {
  dismiss();
  writer.wait_until_idle(last_commit_patience);
}

void LocalExecutor::dismiss() {
  for (std::jthread& worker : workers_) worker.request_stop();
  workers_.clear();
  decoding = 0;
}

void LocalExecutor::publish(const Job& job, BlockRange blocks, const std::stop_token& stop) {
  if (!transport->publish(job.task_for(blocks), terms.lane, stop)) throw Cancelled();
}

std::string process_name() {
  return fmt::format("{}-{}", host_name(), getpid());
}

store::ChunkHandler storing(const Chain& chain) {
  return [&chain](pg::Session& session, std::span<const store::Chunk> chunks) {
    return store::store_chunks(session, chain, chunks);
  };
}

}  // namespace ethidx::sync
