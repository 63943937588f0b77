#include "crew.hpp"

#include <unistd.h>

#include "worker.hpp"

namespace ethidx::pipeline {

Crew::Crew(Run& of, std::vector<Assignment> work, Terms agreed)
    : run(of),
      assignments(std::move(work)),
      terms(std::move(agreed)),
      transport(run.options.make_transport(terms.queue_capacity)),
      writer(run.database, terms.connections, terms.handler,
             [&group = run.group](const std::exception_ptr& failure) { group.fail(failure); }) {}

void Crew::hire(int wanted) {
  for (size = std::max<int>(size, wanted); static_cast<int>(workers_.size()) < wanted;) {
    const std::string name =
        fmt::format("{}-{}-{}", terms.lane == Lane::head ? "head" : "worker", getpid(), workers_.size() + 1);
    workers_.push_back(
        run.group.spawn([this, name](const std::stop_token& stop) { Worker(*this, name).work(stop); }));
  }
}

void Crew::dismiss() {
  for (std::jthread& worker : workers_) worker.request_stop();
  workers_.clear();
}

void Crew::publish(const Job& job, BlockRange blocks, const std::stop_token& stop) const {
  if (!transport->publish(job.task_for(blocks), terms.lane, stop)) throw Cancelled();
}

const Assignment& Crew::assignment_for(const Task& task) const {
  return *std::ranges::find_if(assignments, [&](const Assignment& one) {
    return one.job.task == task.code && one.job.stream->name == task.stream;
  });
}

store::ChunkHandler storing(const Chain& chain) {
  return [&chain](store::Session& session, std::span<const store::Chunk> chunks) {
    return store::store_chunks(session, chain, chunks);
  };
}

}  // namespace ethidx::pipeline
