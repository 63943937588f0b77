#include "worker.hpp"

#include "bookmark.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/endpoints/reaction.hpp"
#include "pending_commit.hpp"

namespace ethidx::sync {
namespace {

// One task in hand, and the others waiting for their commit.
constexpr int prefetch = 4;
constexpr auto wait_for_others = 300ms;

/// Adds one to a counter for as long as it exists.
class Counted {
 public:
  explicit Counted(std::atomic<int>& counter) : counter_(counter) { ++counter_; }
  ~Counted() { --counter_; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

 private:
  std::atomic<int>& counter_;
};

/// A shared task is first tried for each stream alone, since the fault may be with one stream's logs.
void give_up(Delivery& delivery, std::string reason) {
  const Task& task = delivery.task();
  if (task.other_streams.empty()) return delivery.dead_letter(std::move(reason));
  std::vector<Task> alone;
  for (std::string& stream : task.streams()) alone.push_back(task.for_stream(std::move(stream)));
  delivery.retry(std::move(alone), 0s);
}

Fetched part_for(const Job& job, const Fetched& shared) {
  Fetched own;
  std::ranges::copy_if(shared.logs, std::back_inserter(own.logs),
                       [&](const Log& log) { return job.stream->filter.matches(log.body); });
  return own;
}

/// Hands back the blocks after `last`. A handle's come as one task, so they are halved to spread the work.
void cut_short(Delivery& delivery, const Stream& stream, BlockNumber last) {
  const BlockRange blocks = delivery.task().blocks;
  const int64_t kept = last - blocks.from + 1;
  if (stream.is_handle()) delivery.keep_first(kept + (blocks.to - last) / 2);
  delivery.keep_first(kept);
}

/// Then the newest blocks that are wanted are minutes old, and are fetched as those of a backfill are.
bool follows_slow_finality(const Chain& chain, const chain::Tip& tip) {
  return tip.target <= tip.finalized && (tip.head - tip.finalized) * chain.block_time >= 1min;
}

/// For long lists on an endpoint that searches only by address. A block's header and receipts are two calls.
bool are_receipts_cheaper(const SliceSizer::Conditions& conditions, BlockRange blocks) {
  const int64_t left = std::max(conditions.blocks_left, blocks.size());
  const int64_t width =
      conditions.above_finality ? 1 : std::min(left, conditions.limits.range.value_or(left));
  return !conditions.may_omit_lists && conditions.filter_parts > 2 * width;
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

/// What a run costs was said at its start, and an endpoint that stops searching changes that.
void warn_of_lost_search(pool::Pool& pool, const pool::Lease& lease, const Refusal& refusal) {
  if (!refusal.lacked || refusal.lacked == Service::traces) return;
  bool is_news = false;
  pool.judge(lease.id(), [&](pool::Health& health) {
    is_news = !health.lacks.contains(*refusal.lacked);
    health.note_lack(refusal, Clock::now());
  });
  if (is_news)
    log::info("{} cannot search by account ({}); unless another endpoint can, every block is read",
              lease.label(), refusal.message);
}

}  // namespace

void Worker::work(const std::stop_token& stop) {
  const std::unique_ptr<Consumer> consumer = workers_.setup.transport->consume(workers_.setup.lane, prefetch);
  try {
    while (std::unique_ptr<Delivery> delivery = consumer->receive(stop)) take_up(std::move(delivery), stop);
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& failure) {
    end_execution(failure.what());
    throw;
  }
}

void Worker::take_up(std::unique_ptr<Delivery> delivery, const std::stop_token& stop) {
  const Counted busy(workers_.busy);
  const ResolvedTask resolved = workers_.setup.resolve(*delivery, *source_, stop);
  if (resolved.jobs.empty()) return;

  StopGroup of_task(stop);
  const std::stop_callback if_cancelled(resolved.cancelled, [&] { of_task.stop(); });
  try {
    handle(std::move(delivery), resolved, of_task.token());
  } catch (const Cancelled&) {
    // The delivery comes again, and is then found to be of a task that is cancelled.
    if (stop.stop_requested() || !resolved.cancelled.stop_requested()) throw;
  }
}

void Worker::handle(std::unique_ptr<Delivery> delivery, const ResolvedTask& resolved,
                    const std::stop_token& stop) {
  const Task& task = delivery->task();
  const Job& job = *resolved.jobs.front();
  const FetchPlan plan = plan_fetch(resolved.jobs, task.blocks);
  delivery->keep_first(plan.blocks.size());
  if (plan.is_void) {
    const Verification level = std::max(job.levels.least, plan.disputed_at.value_or(job.levels.least));
    const bool is_confirmed = job.levels.cross_checked || plan.disputed_at;
    return submit(std::move(delivery), plan, {.provenance = {level, std::nullopt, is_confirmed}}, stop);
  }

  const FetchRequest kind = plan.request(plan.blocks, run_.tip());
  pool::Need need = pool::need_of(kind);
  need.levels = job.levels;
  need.avoid = task.failed_on;
  need.preferred = endpoint_;
  need.urgent = is_urgent_;
  need.preferred_service = kind.account_search;
  if (job.stream->is_handle()) need.handle = job.stream->id;
  need.liars = plan.liars;
  if (plan.disputed_at)
    need.levels = {std::max(job.levels.least, *plan.disputed_at), Verification::receipts, true};
  auto choice = run_.endpoints.pool().acquire(need, stop);
  if (auto* hopeless = std::get_if<pool::Hopeless>(&choice)) {
    delivery->keep_first(hopeless->blocks.size());
    if (resolved.others_may_serve) return delivery->retry({task}, wait_for_others);
    workers_.sizer_for(plan.jobs).note_unserved(hopeless->blocks.size());
    return give_up(*delivery, std::move(hopeless->reasons));
  }
  auto& lease = std::get<std::unique_ptr<pool::Lease>>(choice);
  begin_execution(lease->id());
  std::optional<FetchResult> result = fetch(*delivery, resolved, plan, *lease, stop);
  lease.reset();
  if (!result || !cross_check(*delivery, plan, *result, stop)) return;
  run_.endpoints.pool().succeeded(result->offer);
  run_.endpoints.save_lies(stop);
  if (!is_urgent_) run_.metrics.note_progress();
  submit(std::move(delivery), plan, std::move(*result), stop);
}

std::optional<Worker::FetchResult> Worker::fetch(Delivery& delivery, const ResolvedTask& resolved,
                                                 const FetchPlan& plan, pool::Lease& lease,
                                                 const std::stop_token& stop) {
  pool::Offer offer = lease.offer();
  SliceSizer& sizer = workers_.sizer_for(plan.jobs);
  const chain::Tip tip = run_.tip();
  // Where finality takes seconds it may pass a new block, which must still be held to the tracker's hash.
  const BlockNumber finalized =
      tip.finalized -
      (is_urgent_ && !follows_slow_finality(run_.chain(), tip) ? run_.chain().finality_depth : 0);
  const bool above_finality = offer.blocks.from > finalized;
  if (!above_finality) offer.blocks.to = std::min(offer.blocks.to, finalized);
  SliceSizer::Conditions conditions = plan.conditions(lease);
  conditions.workers = workers_.size;
  // Slices shrink towards the end of a backfill, but one step of finality is cheapest in one piece.
  conditions.blocks_left = is_urgent_ && !above_finality ? max_block : resolved.blocks_left;
  conditions.above_finality = above_finality;
  if (offer.could_prove && are_receipts_cheaper(conditions, offer.blocks))
    conditions.level = offer.level = Verification::receipts;
  Slice slice = sizer.next_slice(conditions);
  const Stream& stream = *plan.jobs.front()->stream;
  if (!stream.is_handle()) offer.blocks = offer.blocks.first(slice.blocks);
  delivery.keep_first(offer.blocks.size());

  pool::Pool& pool = run_.endpoints.pool();
  FetchRequest request = plan.request(conditions, slice, offer.blocks, {tip.head, finalized});
  if (offer.lacks_preferred_service) request.account_search.reset();
  request.may_read_every_block = !request.account_search;
  try {
    const Instant began = Clock::now();
    const int64_t known_lies = pool.trusted_at(offer.id);
    if (stream.is_handle()) request.bookmark = find_bookmark(workers_.bookmarks, stream, offer.blocks.from);
    // What is reused is known to be at the least level, and no more.
    const Verification level = plan.reused_streams.empty() ? offer.level : plan.jobs.front()->levels.least;
    FetchResult result{source_->fetch(lease, request), {level, offer.id}, above_finality};
    offer.blocks.to = result.fetched.cut_after.value_or(offer.blocks.to);
    if (result.fetched.cut_after) cut_short(delivery, stream, offer.blocks.to);
    slice.blocks = offer.blocks.size();
    if (sizer.observe(conditions, slice, result.fetched, Clock::now() - began))
      workers_.slice_too_small_at = Clock::now();
    // At the head, the tracker has weighed the endpoints' hashes, and the writer holds the block to its
    // choice.
    if (offer.level != Verification::checked && !result.fetched.blocks.empty() &&
        !(is_urgent_ && above_finality)) {
      result.provenance.confirmed = run_.endpoints.quorum().confirm(
          *source_, offer.id, result.fetched.blocks.back(), !above_finality, stop);
    }
    request.blocks_per_request = std::min(slice.blocks_per_request, lease.limits().range.value_or(max_block));
    result.request = std::move(request);
    result.offer = offer;
    result.known_lies = known_lies;
    result.label = lease.label();
    return result;
  } catch (const Refused& refused) {
    if (note_pruned_events(pool, offer, stream, refused.refusal())) {
      delivery.retry({delivery.task()}, 0s);
      return std::nullopt;
    }
    if (refused.refusal().kind == RefusalKind::timeout) sizer.shrink(conditions);
    warn_of_lost_search(pool, lease, refused.refusal());
    endpoints::judge_fetch(inquiry(stop), lease, request, refused.refusal());
    if (refused.refusal().lacked) {
      delivery.retry({delivery.task()}, 0s);
      return std::nullopt;
    }
    lease.shrink_window();
    hand_back(delivery, lease.id(), lease.label(), refused.refusal(), stop);
  } catch (const Cancelled&) {
    if (stop.stop_requested()) throw;
    // The endpoint was switched off, or another is likely to be quicker.
    pool.note_overtaken(lease);
    lease.shrink_window();
    sizer.shrink(conditions);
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
bool Worker::cross_check(Delivery& delivery, const FetchPlan& plan, FetchResult& result,
                         const std::stop_token& stop) {
  const pool::Offer& offer = result.offer;
  // A dispute may be over what no receipts cover, so even a proved answer gets a second opinion there.
  const bool is_proved = offer.level == Verification::receipts;
  if (!plan.disputed_at && (is_proved || !plan.jobs.front()->levels.cross_checked)) return true;
  if (!is_proved) result.provenance.confirmed = false;
  // New blocks do not wait for a second endpoint. The reviewer compares them once they are stored.
  if (is_urgent_ && !plan.disputed_at) return true;

  endpoints::Testimony answer{{offer.id}, offer.blocks, std::move(result.fetched)};
  endpoints::CrossCheck::Outcome outcome;
  try {
    outcome = endpoints::CrossCheck(inquiry(stop), run_.chain()).confirm(result.request, answer);
  } catch (const Refused& refused) {
    run_.endpoints.pool().judge(offer.id, [&](pool::Health& health) {
      endpoints::judge_endpoint(health, refused.refusal(), Clock::now());
    });
    hand_back(delivery, offer.id, result.label, refused.refusal(), stop);
    return false;
  }
  result.fetched = std::move(answer.fetched);
  result.disputed = outcome.disputed;
  result.provenance.confirmed |=
      outcome.confirmed.block_count() + outcome.disputed.block_count() == offer.blocks.size();
  if (!plan.disputed_at || (outcome.disputed.empty() && (is_proved || result.provenance.confirmed)))
    return true;
  hand_back(delivery, offer.id, result.label,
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
    give_up(delivery, cause);
  } else {
    run_.metrics.count_retry(execution_);
    delivery.retry(std::move(retry.tasks), retry.delay);
  }
  // Its replacement starts with new connections, which a load balancer may send to a better node.
  end_execution(describe(refusal));
  source_ = run_.endpoints.make_source();
}

void Worker::submit(std::shared_ptr<Delivery> delivery, const FetchPlan& plan, FetchResult result,
                    const std::stop_token& stop) {
  store::Chunk common{.task = plan.jobs.front()->task,
                      .blocks = delivery->task().blocks,
                      .provenance = result.provenance,
                      .reused_streams = plan.reused_streams,
                      .disputed = result.disputed};
  if (result.above_finality) common.unfinalized = std::move(result.fetched.blocks);
  if (plan.children)
    common.factory_revision = plan.children->read_to >= common.blocks.to ? plan.children->revision : -1;
  const std::optional<RpcId> endpoint = result.provenance.rpc_id;
  if (endpoint) common.known_lies = run_.endpoints.pool().is_quarantined(*endpoint) ? -1 : result.known_lies;

  const auto commit = std::make_shared<PendingCommit>(workers_, std::move(delivery), execution_, endpoint);
  std::vector<store::Chunk> chunks;
  {
    const Counted decoding(workers_.decoding);
    const store::RowDecoder decoder = run_.decoder.prepare(result.fetched, stop, is_urgent_);
    for (const auto& job : plan.jobs) {
      store::Chunk& chunk = chunks.emplace_back(common);
      chunk.stream = job->stream;
      Fetched own =
          plan.jobs.size() == 1 ? std::exchange(result.fetched, {}) : part_for(*job, result.fetched);
      if (job->keeps_answers) chunk.answer = std::make_shared<Fetched>(own);
      chunk.rows = job->dataset->encode(job->stream->chain_id, std::move(own), decoder);
      chunk.on_done = [commit, job, rows = chunk.rows](const store::WriteResult& written) {
        commit->note(*job, written, rows->event_counts);
      };
    }
  }
  result = {};
  if (!workers_.writer.submit(std::move(chunks), stop)) throw Cancelled();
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
