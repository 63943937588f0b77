#include "worker.hpp"

#include "confirmation.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/pipeline/reaction.hpp"

namespace ethidx::pipeline {
namespace {

// One task in hand, and the others waiting for their commit.
constexpr int prefetch = 4;

}  // namespace

void Worker::work(const std::stop_token& stop) {
  const std::unique_ptr<Consumer> consumer = shop_.transport.consume(prefetch);
  try {
    while (std::unique_ptr<Delivery> delivery = consumer->receive(stop)) handle(std::move(delivery), stop);
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& failure) {
    end_execution(failure.what());
    throw;
  }
}

void Worker::handle(std::unique_ptr<Delivery> delivery, const std::stop_token& stop) {
  const Task& task = delivery->task();
  PacedJob& job = shop_.jobs.at(task.stream);
  const bool has_address = !job.job.stream->filter.addresses.empty();
  auto choice = run_.endpoints.pool().acquire(
      {task.blocks, job.job.levels, has_address, task.failed_on, endpoint_}, stop);
  if (auto* hopeless = std::get_if<pool::Hopeless>(&choice)) {
    delivery->keep_first(hopeless->blocks.size());
    job.pace.note_unserved(hopeless->blocks.size());
    return delivery->bury(std::move(hopeless->reasons));
  }
  auto& lease = std::get<std::unique_ptr<pool::Lease>>(choice);
  begin_execution(lease->id());
  std::optional<Haul> haul = fetch(*delivery, job, *lease, stop);
  lease.reset();
  if (haul) submit(std::move(delivery), job.job, std::move(*haul), stop);
}

std::optional<Worker::Haul> Worker::fetch(Delivery& delivery, PacedJob& job, pool::Lease& lease,
                                          const std::stop_token& stop) {
  pool::Offer offer = lease.offer();
  const BlockNumber finalized = run_.tip.finalized;
  const bool above_finality = offer.blocks.from > finalized;
  if (!above_finality) offer.blocks.to = std::min(offer.blocks.to, finalized);
  const Pace::Conditions conditions{offer.id,        offer.level,   lease.limits(),
                                    lease.latency(), shop_.workers, run_.ledger.progress().blocks_left,
                                    above_finality,  offer.sharers};
  const Slice slice = job.pace.next_slice(conditions);
  offer.blocks = offer.blocks.first(slice.blocks);
  delivery.keep_first(offer.blocks.size());

  pool::Pool& pool = run_.endpoints.pool();
  try {
    const Instant began = Clock::now();
    Haul haul{source_->fetch(lease, {offer.blocks, job.job.stream->filter, offer.level,
                                     slice.blocks_per_request, run_.tip.head, finalized}),
              {offer.level, offer.id}};
    job.pace.observe(conditions, offer.blocks.size(), haul.fetched, Clock::now() - began);
    if (offer.level != Verification::checked && !haul.fetched.blocks.empty()) {
      haul.provenance.confirmed =
          confirm_block(pool, *source_, lease, haul.fetched.blocks.back(), !above_finality, stop);
    }
    pool.succeeded(offer);
    run_.ledger.note_progress();
    return haul;
  } catch (const Refused& refused) {
    if (refused.refusal().kind == RefusalKind::timeout) job.pace.shrink(conditions);
    fail(delivery, lease, refused.refusal());
  } catch (const Cancelled&) {
    if (stop.stop_requested()) throw;
    // The endpoint was switched off, or another is likely to be quicker.
    pool.note_overtaken(lease);
    job.pace.shrink(conditions);
    run_.ledger.count_retry(execution_);
    Task again = delivery.task();
    again.failed_on.push_back(lease.id());
    delivery.retry({again}, 0s);
  }
  return std::nullopt;
}

void Worker::fail(Delivery& delivery, const pool::Lease& lease, const Refusal& refusal) {
  const std::string cause = fmt::format("{}: {}", lease.label(), describe(refusal));
  log::debug("{} hands back blocks {}. {}", name_, to_string(delivery.task().blocks), cause);
  run_.endpoints.pool().judge(lease.id(),
                              [&](pool::Health& health) { judge_endpoint(health, refusal, Clock::now()); });

  Retry retry = plan_retry(delivery.task(), lease.id(), refusal);
  if (retry.tasks.empty()) {
    delivery.bury(cause);
  } else {
    run_.ledger.count_retry(execution_);
    delivery.retry(std::move(retry.tasks), retry.delay);
  }
  // Its replacement starts with new connections, which a load balancer may send to a better node.
  end_execution(describe(refusal));
  source_ = run_.endpoints.make_source();
}

void Worker::submit(std::shared_ptr<Delivery> delivery, const Job& job, Haul haul,
                    const std::stop_token& stop) {
  const Task& task = delivery->task();
  store::Chunk chunk{job.stream, task.code, task.blocks, haul.provenance};
  if (task.blocks.from > run_.tip.finalized) chunk.unfinalized = std::move(haul.fetched.blocks);
  ++shop_.decoding;
  EventCounts events = run_.decoder.encode(haul.fetched.logs, chunk, stop);
  --shop_.decoding;
  haul = {};

  chunk.on_done = [&ledger = run_.ledger, delivery = std::move(delivery), execution = execution_,
                   events = std::move(events)](const store::WriteResult& result) {
    using enum store::WriteResult::Outcome;
    if (result.outcome == rejected) return delivery->bury(result.reason);
    if (result.outcome == stored) ledger.stored(execution, delivery->task(), result.rows, events);
    if (result.outcome == forked) ledger.put_off(delivery->task());
    delivery->ack();
  };
  if (!shop_.writer.submit(std::move(chunk), stop)) throw Cancelled();
}

void Worker::begin_execution(RpcId endpoint) {
  if (endpoint_ == endpoint) return;
  end_execution(std::nullopt);
  endpoint_ = endpoint;
  execution_ = run_.ledger.begin_execution(name_, endpoint);
}

void Worker::end_execution(std::optional<std::string> error) {
  if (endpoint_) run_.ledger.end_execution(execution_, std::move(error));
  endpoint_.reset();
}

}  // namespace ethidx::pipeline
