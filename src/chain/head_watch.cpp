#include "head_watch.hpp"

#include <utility>

#include "ethidx/base/log.hpp"
#include "ethidx/chain/block_cadence.hpp"
#include "ethidx/endpoints/prober.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::chain {
namespace {

constexpr auto poll_patience = 3s;
constexpr Duration quickest_poll = 100ms;
constexpr Duration slowest_poll = 1s;
constexpr int slowness_of_others = 5;
// An endpoint may get a block a little after a socket announces it.
constexpr Duration quickest_repoll = 10ms;
constexpr auto repoll_patience = 2s;
constexpr Duration between_tag_polls = 1s;
constexpr Duration between_idle_tag_polls = 10s;
constexpr int silent_block_times = 5;
// A tag is minutes behind the head, so this many reads in that time add little to its delay.
constexpr int tag_reads_within_its_lag = 8;
constexpr auto shortest_rest_that_skips = 5s;

std::optional<BlockNumber> tagged_height(ChainSource& source, pool::Contact& contact, BlockTag tag) {
  const std::optional<BlockRef> block = source.tagged_block(contact, tag);
  return block ? std::optional(block->number) : std::nullopt;
}

/// For a follower of a tag. Each head that is reported takes calls to tie it to the last, so one is reported
/// only with a new tag, or well before finality could pass the last.
bool is_worth_a_report(const HeadReport& before, const HeadReport& now, BlockNumber head) {
  if (!now.finalized || now.finalized != before.finalized || now.safe != before.safe) return true;
  const int64_t rise = head - before.head.number;
  return rise <= 0 || 2 * rise > before.head.number - *now.finalized;
}

}  // namespace

HeadWatch::~HeadWatch() {
  for (auto& [id, thread] : threads_) thread.request_stop();
}

bool HeadWatch::update_threads() {
  bool all_were_asked = true;
  for (const pool::Endpoint& endpoint : following_.endpoints.pool().snapshot()) {
    if (!endpoint.is_up()) {
      const auto state = state_.lock();
      if (state->reports.contains(endpoint.id)) state->reports[endpoint.id].answers = false;
    }
    if (!endpoint.config.active) {
      threads_.erase(endpoint.id);
      continue;
    }
    const bool may_answer = endpoint.is_up() || endpoint.health.standing == pool::Health::Standing::unprobed;
    all_were_asked &= !may_answer || state_.lock()->reports.contains(endpoint.id);
    if (threads_.contains(endpoint.id)) continue;
    threads_[endpoint.id] = following_.group.spawn([this, endpoint](const std::stop_token& stop) {
      endpoint.config.takes_calls() ? poll(endpoint.id, stop) : listen(endpoint, stop);
    });
  }
  return all_were_asked;
}

std::vector<HeadReport> HeadWatch::reports() const {
  std::vector<HeadReport> answering;
  for (const auto& [id, report] : state_.copy().reports) {
    if (report.answers) answering.push_back(report);
  }
  std::ranges::stable_sort(answering, std::greater(), [](const HeadReport& one) { return one.head.number; });
  return answering;
}

void HeadWatch::follow(RpcId lead, BlockNumber head, Duration block_time) {
  const auto state = state_.lock();
  state->lead = lead;
  state->head = head;
  state->block_time = block_time;
  prompt_.notify();
}

void HeadWatch::ask_all() {
  state_.lock()->asked_all_at = Clock::now();
  prompt_.notify();
}

void HeadWatch::post(HeadReport seen) {
  const auto state = state_.lock();
  if (const auto before = state->reports.find(seen.endpoint); before != state->reports.end())
    seen.moved_at = before->second.head.hash == seen.head.hash ? before->second.moved_at : seen.seen_at;
  state->reports[seen.endpoint] = seen;
  news.notify();
}

Duration HeadWatch::between_tag_reads(const HeadReport& seen) const {
  const std::optional<BlockNumber> tagged = tag_ == BlockTag::safe && seen.safe ? seen.safe : seen.finalized;
  const int64_t depth = following_.chain().finality_depth;
  const int64_t lag = std::clamp<int64_t>(tagged ? seen.head.number - *tagged : depth, 0, depth);
  // The head must be seen to move before its standing still counts as a stall. And the first reads come
  // sooner, while the block time is still a guess.
  return std::min({lag * state_.lock()->block_time / tag_reads_within_its_lag,
                   stall_after(following_.chain(), following_.options) * 3 / 4, Clock::now() - began_});
}

void HeadWatch::await_turn(RpcId id, Instant polled_at, Instant rests_until,
                           const std::stop_token& stop) const {
  for (Instant due = Instant::max(); Clock::now() < due && !stop.stop_requested();) {
    const uint64_t heard = prompt_.count();
    {
      const auto state = state_.lock();
      const bool leads = !state->lead || state->lead == id || !state->reports.at(*state->lead).answers;
      // A socket that missed the newest block is not relied on for the next.
      const bool is_prompted = state->announced >= state->head;
      const Duration pace = std::clamp(state->block_time / 2, quickest_poll, slowest_poll);
      due = polled_at + (leads && !is_prompted ? pace : slowness_of_others * pace);
      due = std::max(due, rests_until);
      const bool heeds_socket =
          leads && (tag_ == BlockTag::latest || rests_until <= polled_at + slowest_poll);
      if (state->asked_all_at > polled_at) due = std::min(due, polled_at + quickest_poll);
      if (heeds_socket && state->announced_at > polled_at) due = polled_at;
      const Duration awaited = polled_at - state->announced_at;
      if (heeds_socket && state->announced > state->head && awaited >= 0s && awaited < repoll_patience)
        due = std::min(due, polled_at + std::max(awaited, quickest_repoll));
    }
    prompt_.wait(heard, due - Clock::now(), stop);
  }
}

void HeadWatch::poll(RpcId id, const std::stop_token& stop) {
  pool::Pool& pool = following_.endpoints.pool();
  const std::unique_ptr<ChainSource> source = following_.endpoints.make_source();
  HeadReport seen{id};
  std::optional<Hash32> tagged_at_head;
  Instant tagged_at;
  BlockNumber newest = -1;
  BlockCadence cadence(following_.chain().block_time);
  const auto read_tags = [&](pool::Contact& contact) {
    seen.finalized = tagged_height(*source, contact, BlockTag::finalized);
    if (tag_ == BlockTag::safe) seen.safe = tagged_height(*source, contact, BlockTag::safe);
    tagged_at = Clock::now();
    tagged_at_head = seen.head.hash;
  };
  for (int failures = 0; !stop.stop_requested();) {
    const Instant began = Clock::now();
    const std::unique_ptr<pool::Contact> contact = pool.contact(id, poll_patience, stop);
    if (!contact) {
      sleep_for(quickest_poll, stop);
      continue;
    }
    const std::optional<Refusal> refusal = endpoints::refusal_of(*contact, stop, [&] {
      const HeadReport before = seen;
      // Where they do not set the target, the tags are read after the head, which they would only delay.
      const bool tags_go_first = tag_ != BlockTag::latest || !tagged_at_head;
      if (tags_go_first) read_tags(*contact);
      const std::optional<BlockRef> head = source->tagged_block(*contact, BlockTag::latest);
      if (!head || head->number >= max_block) throw Refused(RefusalKind::passing, "it gives no latest block");
      seen.seen_at = Clock::now();
      seen.skips_blocks = tag_ != BlockTag::latest && before.rest >= shortest_rest_that_skips;
      if (!seen.skips_blocks || is_worth_a_report(before, seen, head->number)) {
        seen.head = *head;
      } else if (head->number > newest) {
        seen.rose_at = seen.seen_at;
      }
      newest = head->number;
      cadence.note(*head, began);
      seen.rest = tag_ == BlockTag::latest ? std::max<Duration>(0s, cadence.rests_until() - seen.seen_at)
                                           : between_tag_reads(seen);
      post(seen);
      const Duration tags_last = std::max(
          between_tag_reads(seen), tagged_at_head == head->hash ? between_idle_tag_polls : between_tag_polls);
      if (!tags_go_first && Clock::now() - tagged_at >= tags_last) read_tags(*contact);
    });
    failures = refusal ? failures + 1 : 0;
    if (refusal)
      pool.judge(
          id, [&](pool::Health& health) { endpoints::judge_poll(health, *refusal, failures, Clock::now()); });
    await_turn(id, began, refusal ? began : seen.seen_at + seen.rest, stop);
  }
}

void HeadWatch::listen(const pool::Endpoint& endpoint, const std::stop_token& stop) {
  pool::Pool& pool = following_.endpoints.pool();
  const std::unique_ptr<ChainSource> source = following_.endpoints.make_source();
  for (int failures = 0; !stop.stop_requested();) {
    const State before = state_.copy();
    const auto on_head = [&](BlockNumber height) {
      failures = 0;
      {
        const auto state = state_.lock();
        state->announced = height;
        state->announced_at = Clock::now();
      }
      prompt_.notify();
      pool.judge(endpoint.id, [](pool::Health& health) { health.is_heard = true; });
    };
    try {
      source->watch_heads(endpoint.config,
                          std::clamp<Duration>(silent_block_times * before.block_time, 5s, 60s), on_head,
                          stop);
    } catch (const Refused& refused) {
      const Refusal& refusal = refused.refusal();
      const State now = state_.copy();
      const bool chain_was_idle =
          refusal.kind == RefusalKind::timeout && now.head <= std::max(now.announced, before.head);
      if (chain_was_idle) continue;
      log::write(failures == 0 ? log::Level::warning : log::Level::debug,
                 fmt::format("{} announces no heads ({}); polling until it does", endpoint.label,
                             describe(refusal)));
      pool.judge(endpoint.id, [&](pool::Health& health) {
        health.is_heard = false;
        health.note_error(refusal);
      });
      sleep_for(std::max(refusal.wait.value_or(0s), backoff(250ms, failures++, 60s)), stop);
    }
  }
}

}  // namespace ethidx::chain
