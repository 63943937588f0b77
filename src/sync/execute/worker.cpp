#include "worker.hpp"

#include "bookmark.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::sync {
namespace {

// One task in hand, and the others waiting for their commit.
constexpr int prefetch = 4;
constexpr auto wait_for_others = 300ms;

/// Hands back the blocks after `last`. A handle's come as one task, so they are halved to spread the work.
void cut_short(Delivery& delivery, const Stream& stream, BlockNumber last) {
  const BlockRange blocks = delivery.task().blocks;
  const int64_t kept = last - blocks.from + 1;
  if (stream.is_handle()) delivery.keep_first(kept + (blocks.to - last) / 2);
  delivery.keep_first(kept);
}

/// Returns whether the refusal named pruned events of a handle, which the pool then keeps from that endpoint.
bool note_pruned_events(pool::Pool& pool, const pool::Offer& offer, const Stream& stream,
                        const Refusal& refusal) {
  if (!stream.is_handle() || refusal.kind != RefusalKind::pruned || !refusal.block) return false;
  pool.judge(offer.id, [&](pool::Health& health) {
    pool::Health::Shortfall& pruned = health.pruned_handles[stream.id];
    pruned.blocks.add(BlockRange{offer.blocks.from, *refusal.block - 1});
    pruned.reason = refusal.message;
  });
  return true;
}

}  // namespace

void Worker::work(const std::stop_token& stop) {
  const std::unique_ptr<Consumer> consumer = crew_.transport->consume(crew_.terms.lane, prefetch);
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
  const LocalExecutor::TakeUp& take_up = crew_.terms.take_up;
  const std::shared_ptr<const Assignment> taken = take_up ? take_up(*delivery, *source_, stop) : nullptr;
  if (take_up && !taken) return;
  const Assignment& assignment = taken ? *taken : crew_.assignment_for(task);
  const Job& job = assignment.job;
  const Order order = assignment.order_for(task.blocks);
  delivery->keep_first(order.blocks.size());
  if (order.is_void) {
    const Verification level = std::max(job.levels.least, order.disputed_at.value_or(job.levels.least));
    const bool is_confirmed = job.levels.cross_checked || order.disputed_at;
    return submit(std::move(delivery), job, order, {.provenance = {level, std::nullopt, is_confirmed}}, stop);
  }

  pool::Need need{order.blocks,   job.levels, !order.filter.addresses.empty(),
                  task.failed_on, endpoint_,  is_urgent_};
  if (job.stream->is_handle()) need.handle = job.stream->id;
  need.liars = order.liars;
  if (order.disputed_at)
    need.levels = {std::max(job.levels.least, *order.disputed_at), Verification::receipts, true};
  auto choice = run_.endpoints.pool().acquire(need, stop);
  if (auto* hopeless = std::get_if<pool::Hopeless>(&choice)) {
    delivery->keep_first(hopeless->blocks.size());
    if (assignment.others_may_serve) return delivery->retry({task}, wait_for_others);
    assignment.pace->note_unserved(hopeless->blocks.size());
    return delivery->dead_letter(std::move(hopeless->reasons));
  }
  auto& lease = std::get<std::unique_ptr<pool::Lease>>(choice);
  begin_execution(lease->id());
  std::optional<FetchResult> haul = fetch(*delivery, assignment, order, *lease, stop);
  lease.reset();
  if (!haul || !cross_check(*delivery, job, order, *haul, stop)) return;
  run_.endpoints.pool().succeeded(haul->offer);
  run_.endpoints.save_lies(stop);
  if (!is_urgent_) run_.metrics.note_progress();
  submit(std::move(delivery), job, order, std::move(*haul), stop);
}

std::optional<Worker::FetchResult> Worker::fetch(Delivery& delivery, const Assignment& assignment,
                                                 const Order& order, pool::Lease& lease,
                                                 const std::stop_token& stop) {
  pool::Offer offer = lease.offer();
  SliceSizer& pace = *assignment.pace;
  const chain::Tip tip = run_.tip();
  // Where finality takes seconds it may pass a new block, which must still be held to the tracker's hash.
  const BlockNumber finalized = tip.finalized - (is_urgent_ ? run_.chain().finality_depth : 0);
  const bool above_finality = offer.blocks.from > finalized;
  if (!above_finality) offer.blocks.to = std::min(offer.blocks.to, finalized);
  // Only a task's planner knows how much is left.
  const int64_t blocks_left = crew_.terms.take_up ? max_block : run_.metrics.progress().blocks_left;
  const SliceSizer::Conditions conditions{offer.id,   offer.level, lease.limits(), lease.latency(),
                                          crew_.size, blocks_left, above_finality, offer.sharers};
  const Slice slice = pace.next_slice(conditions);
  const Stream& stream = *assignment.job.stream;
  if (!stream.is_handle()) offer.blocks = offer.blocks.first(slice.blocks);
  delivery.keep_first(offer.blocks.size());

  pool::Pool& pool = run_.endpoints.pool();
  FetchRequest request = order.request(assignment.job.task, offer.blocks, {tip.head, finalized});
  request.level = offer.level;
  request.blocks_per_request = slice.blocks_per_request;
  try {
    const Instant began = Clock::now();
    const int64_t known_lies = pool.trusted_at(offer.id);
    if (stream.is_handle()) request.bookmark = find_bookmark(crew_.bookmarks, stream, offer.blocks.from);
    // What is borrowed is known to be at the least level, and no more.
    const Verification level = order.reused_streams.empty() ? offer.level : assignment.job.levels.least;
    FetchResult haul{source_->fetch(lease, request), {level, offer.id}, above_finality};
    offer.blocks.to = haul.fetched.cut_after.value_or(offer.blocks.to);
    if (haul.fetched.cut_after) cut_short(delivery, stream, offer.blocks.to);
    pace.observe(conditions, offer.blocks.size(), haul.fetched, Clock::now() - began);
    // At the head, the tracker has weighed the endpoints' hashes, and the writer holds the block to its
    // choice.
    if (offer.level != Verification::checked && !haul.fetched.blocks.empty() &&
        !(is_urgent_ && above_finality)) {
      haul.provenance.confirmed = run_.endpoints.quorum().confirm(
          *source_, offer.id, haul.fetched.blocks.back(), !above_finality, stop);
    }
    request.blocks_per_request = std::min(slice.blocks_per_request, lease.limits().range.value_or(max_block));
    haul.request = std::move(request);
    haul.offer = offer;
    haul.known_lies = known_lies;
    haul.label = lease.label();
    return haul;
  } catch (const Refused& refused) {
    if (note_pruned_events(pool, offer, stream, refused.refusal())) {
      delivery.retry({delivery.task()}, 0s);
      return std::nullopt;
    }
    if (refused.refusal().kind == RefusalKind::timeout) pace.shrink(conditions);
    endpoints::judge_fetch(inquiry(stop), lease, request, refused.refusal());
    hand_back(delivery, lease.id(), lease.label(), refused.refusal(), stop);
  } catch (const Cancelled&) {
    if (stop.stop_requested()) throw;
    // The endpoint was switched off, or another is likely to be quicker.
    pool.note_overtaken(lease);
    pace.shrink(conditions);
    run_.metrics.count_retry(execution_);
    Task again = delivery.task();
    again.avoid(lease.id());
    delivery.retry({again}, 0s);
  }
  return std::nullopt;
}

endpoints::Inquiry Worker::inquiry(const std::stop_token& stop) {
  return {run_.endpoints.pool(), run_.endpoints.quorum(), *source_, stop};
}

// The lease has been returned, or two workers could each wait for the other's endpoint.
bool Worker::cross_check(Delivery& delivery, const Job& job, const Order& order, FetchResult& haul,
                         const std::stop_token& stop) {
  const pool::Offer& offer = haul.offer;
  // A dispute may be over what no receipts cover, so even a proved answer gets a second opinion there.
  const bool is_proved = offer.level == Verification::receipts;
  if (!order.disputed_at && (is_proved || !job.levels.cross_checked)) return true;
  if (!is_proved) haul.provenance.confirmed = false;
  // New blocks do not wait for a second endpoint. The reviewer compares them once they are stored.
  if (is_urgent_ && !order.disputed_at) return true;

  endpoints::Testimony answer{{offer.id}, offer.blocks, std::move(haul.fetched)};
  endpoints::CrossCheck::Outcome outcome;
  try {
    outcome = endpoints::CrossCheck(inquiry(stop), run_.chain()).confirm(haul.request, answer);
  } catch (const Refused& refused) {
    run_.endpoints.pool().judge(offer.id, [&](pool::Health& health) {
      endpoints::judge_endpoint(health, refused.refusal(), Clock::now());
    });
    hand_back(delivery, offer.id, haul.label, refused.refusal(), stop);
    return false;
  }
  haul.fetched = std::move(answer.fetched);
  haul.disputed = outcome.disputed;
  haul.provenance.confirmed |=
      outcome.confirmed.block_count() + outcome.disputed.block_count() == offer.blocks.size();
  if (!order.disputed_at || (outcome.disputed.empty() && (is_proved || haul.provenance.confirmed)))
    return true;
  hand_back(delivery, offer.id, haul.label,
            {RefusalKind::passing,
             "two answers for these blocks differ; an endpoint that has their receipts, or a third one, "
             "would settle it"},
            stop);
  return false;
}

void Worker::hand_back(Delivery& delivery, RpcId endpoint, const std::string& label, const Refusal& refusal,
                       const std::stop_token& stop) {
  const std::string cause = fmt::format("{}: {}", label, describe(refusal));
  log::debug("{} hands back blocks {}. {}", name_, to_string(delivery.task().blocks), cause);
  run_.endpoints.save_lies(stop);

  endpoints::Retry retry = endpoints::plan_retry(delivery.task(), endpoint, refusal);
  if (retry.tasks.empty()) {
    delivery.count_attempt();
    delivery.dead_letter(cause);
  } else {
    run_.metrics.count_retry(execution_);
    delivery.retry(std::move(retry.tasks), retry.delay);
  }
  // Its replacement starts with new connections, which a load balancer may send to a better node.
  end_execution(describe(refusal));
  source_ = run_.endpoints.make_source();
}

void Worker::submit(std::shared_ptr<Delivery> delivery, const Job& job, const Order& order, FetchResult haul,
                    const std::stop_token& stop) {
  store::Chunk chunk{.stream = job.stream,
                     .task = job.task,
                     .blocks = delivery->task().blocks,
                     .provenance = haul.provenance,
                     .reused_streams = order.reused_streams,
                     .disputed = haul.disputed};
  if (haul.above_finality) chunk.unfinalized = std::move(haul.fetched.blocks);
  if (order.children)
    chunk.factory_revision = order.children->read_to >= chunk.blocks.to ? order.children->revision : -1;
  const std::optional<RpcId> endpoint = haul.provenance.rpc_id;
  if (endpoint) chunk.known_lies = run_.endpoints.pool().is_quarantined(*endpoint) ? -1 : haul.known_lies;
  ++crew_.decoding;
  EventCounts events;
  if (job.task == TaskCode::events) events = run_.decoder.encode(haul.fetched.logs, chunk, stop, is_urgent_);
  --crew_.decoding;
  for (const Transaction& transaction : haul.fetched.transactions)
    chunk.transactions.add(job.stream->chain_id, transaction);
  for (const MoveEvent& event : haul.fetched.move_events) ++events[std::string(event.name())];
  chunk.move_events = std::move(haul.fetched.move_events);
  haul = {};

  chunk.on_done = [&crew = crew_, job, delivery = std::move(delivery), execution = execution_, endpoint,
                   events = std::move(events)](const store::WriteResult& result) {
    using enum store::WriteResult::Outcome;
    if (result.outcome == rejected) return delivery->dead_letter(result.reason);
    if (result.outcome == stored)
      crew.run.metrics.stored(execution, job.key(), delivery->task().blocks, result.rows, events);
    crew.terms.on_written(job, *delivery, result, endpoint);
  };
  if (!crew_.writer.submit(std::move(chunk), stop)) throw Cancelled();
}

void Worker::begin_execution(RpcId endpoint) {
  if (endpoint_ == endpoint) return;
  end_execution(std::nullopt);
  endpoint_ = endpoint;
  execution_ = run_.metrics.begin_execution(name_, endpoint);
}

void Worker::end_execution(std::optional<std::string> error) {
  if (endpoint_) run_.metrics.end_execution(execution_, std::move(error));
  endpoint_.reset();
}

}  // namespace ethidx::sync
