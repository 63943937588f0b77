#include "tracker.hpp"

#include <utility>

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/chain/deep_fork.hpp"
#include "ethidx/chain/voting_network.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::chain {
namespace {

constexpr auto tracker_tick = 200ms;
constexpr auto question_patience = 3s;
constexpr auto wait_for_first_opinions = 2s;
constexpr auto between_checks_for_reset = 2s;
// An endpoint that has gone silent on the followed branch still votes against a deep fork for this long.
constexpr auto silent_vote_lasts = 2min;
constexpr Duration guessed_block_time = 1s;
// Past this, the hashes between are left to the workers that fetch those blocks.
constexpr int64_t longest_link = 256;

int64_t longest_link_for(const HeadReport& seen) {
  return seen.skips_blocks ? 2 : longest_link;
}

/// A head far above those of most other endpoints that keep moving is made up, or on another chain.
bool is_outlier(const HeadReport& seen, std::span<const HeadReport> all, Instant watched_since) {
  int64_t balance = 0;
  for (const HeadReport& other : all) {
    if (other.head.number >= seen.head.number - longest_link) {
      ++balance;
    } else if (std::max({other.moved_at, other.rose_at, watched_since}) > Clock::now() - 1min - other.rest) {
      --balance;
    }
  }
  return balance < 0;
}

}  // namespace

Tracker::Tracker(const Following& following, const std::stop_token& stop)
    : following_(following),

      stop_(stop),
      canonical_(following.canonical),
      source_(following.endpoints.make_source()),
      head_(canonical_.highest_block()),
      block_time_(following.chain().block_time > 0s ? following.chain().block_time : guessed_block_time),
      watch_(following, following.options.tag) {}

void Tracker::track(Guarded<HeadTimes>& shared_times) {
  const Heartbeat heartbeat("the head tracker");
  for (uint64_t heard = 0; !stop_.stop_requested(); watch_.news.wait(heard, tracker_tick, stop_)) {
    heard = watch_.news.count();
    beat();
    const bool all_were_asked = watch_.update_threads();
    const std::vector<HeadReport> all = watch_.reports();
    const Tip before = following_.tip();
    // No branch is chosen or given up on the word of the first to answer.
    if (!all_were_asked && Clock::now() - began_ < wait_for_first_opinions) continue;
    for (const HeadReport& seen : all) {
      assess(seen, all);
      if (head_ && head_->number != before.head) publish(all);
    }
    settle_dispute(all);
    check_for_reset(all);
    publish(all);

    const Tip after = following_.tip();
    const auto times = shared_times.lock();
    for (const HeadReport& seen : all) {
      // An endpoint is not silent while it is not asked.
      times->answered_at = std::max(times->answered_at, std::min(Clock::now(), seen.seen_at + seen.rest));
      const Verdict* const verdict = verdict_on(seen);
      if (verdict != nullptr && !verdict->fork)
        times->head_moved_at = std::max(times->head_moved_at, seen.rose_at);
    }
    times->head_moved_at = std::max(times->head_moved_at, moved_at_);
    if (after.target != before.target) times->target_moved_at = Clock::now();
  }
}

void Tracker::beat() const {
  Heartbeat::beat(head_ ? fmt::format("the head is block {}", head_->number) : "");
}

const Tracker::Verdict* Tracker::verdict_on(const HeadReport& seen) const {
  const auto verdict = verdicts_.find(seen.endpoint);
  return verdict != verdicts_.end() && verdict->second.head == seen.head.hash ? &verdict->second : nullptr;
}

void Tracker::ask(RpcId id, const std::function<void(pool::Contact&)>& question) {
  beat();
  const std::unique_ptr<pool::Contact> contact =
      following_.endpoints.pool().contact(id, question_patience, stop_);
  const std::optional<Refusal> refusal =
      contact ? endpoints::refusal_of(*contact, stop_, [&] { question(*contact); }) : std::nullopt;
  if (!refusal) return;
  log::debug("cannot tell which branch {} is on. {}", contact->label(), describe(*refusal));
  // Its chain may have changed between two questions.
  if (refusal->kind == RefusalKind::not_yet_known) return;
  following_.endpoints.pool().judge(
      id, [&](pool::Health& health) { endpoints::judge_endpoint(health, *refusal, Clock::now()); });
}

Hash32 Tracker::hash_at(pool::Contact& contact, BlockNumber height) {
  const std::vector<BlockRef> found = source_->blocks(contact, {height, height});
  return found.empty() ? Hash32{} : found.front().hash;
}

void Tracker::assess(const HeadReport& seen, std::span<const HeadReport> all) {
  if (std::exchange(assessed_[seen.endpoint], seen.seen_at) == seen.seen_at) return;
  if (verdict_on(seen) == nullptr)
    ask(seen.endpoint, [&](pool::Contact& contact) { judge_head(contact, seen, all); });
  // The pool is told each time, since a probe that began earlier may have set an older head.
  const Verdict* const verdict = verdict_on(seen);
  if (verdict == nullptr) return;
  const auto fork = verdict->fork ? std::optional(verdict->fork->from) : std::nullopt;
  following_.endpoints.pool().judge(seen.endpoint,
                                    [&](pool::Health& health) { health.saw_head(seen.head.number, fork); });
}

void Tracker::judge_head(pool::Contact& contact, const HeadReport& seen, std::span<const HeadReport> all) {
  Verdict& verdict = verdicts_[seen.endpoint];
  const bool is_higher = !head_ || seen.head.number > head_->number;
  if (!verdict.fork || verdict.head != seen.head.parent_hash) {
    if (is_higher && is_outlier(seen, all, began_)) return;
    const bool is_leap = !head_ || seen.head.number - head_->number > longest_link_for(seen);
    if (is_leap && !is_on_agreed_branch(contact, seen, all)) return;
    if (is_higher ? extend_to(contact, seen) : canonical_.fits(seen.head)) {
      verdict = {.head = seen.head.hash, .height = seen.head.number};
      return;
    }
    const auto fork =
        canonical_.fork_of(seen.head, [&](BlockNumber height) { return hash_at(contact, height); });
    if (!fork) {
      // Another process has added or dropped hashes, or the endpoint has changed its mind.
      head_ = canonical_.highest_block();
      return;
    }
    if (!verdict.fork) watch_.ask_all();
    verdict.fork = fork;
  }
  verdict.head = seen.head.hash;
  verdict.higher_since =
      is_higher ? std::optional(verdict.higher_since.value_or(Clock::now())) : std::nullopt;
}

/// For a head that no links tie to the followed branch. Were it another fork's, the others' heads would look
/// like a fork below finality.
bool Tracker::is_on_agreed_branch(pool::Contact& contact, const HeadReport& seen,
                                  std::span<const HeadReport> all) {
  if (all.size() < 2) return true;
  const BlockNumber height = std::min(seen.head.number, all[all.size() / 2].head.number);
  std::optional<Hash32> agreed;
  if (failure_of_endpoints([&] { agreed = canonical_.agreed_hash(height); })) return false;
  return !agreed || *agreed == (height == seen.head.number ? seen.head.hash : hash_at(contact, height));
}

/// Returns whether the endpoint's head, which is higher, is on the followed branch. If so it is now the head.
bool Tracker::extend_to(pool::Contact& contact, const HeadReport& seen) {
  if (!head_ || seen.head.parent_hash == head_->hash) return adopt({seen.head}, seen.endpoint);
  if (seen.head.number - head_->number <= longest_link_for(seen)) {
    std::vector<BlockRef> blocks = source_->blocks(contact, {head_->number + 1, seen.head.number});
    if (blocks.empty() || blocks.back().hash != seen.head.hash)
      throw Refused(RefusalKind::not_yet_known, "its head has changed");
    return blocks.front().parent_hash == head_->hash && adopt(blocks, seen.endpoint);
  }
  try {
    if (hash_at(contact, head_->number) != head_->hash) return false;
  } catch (const Refused& refused) {
    // The old hashes stay, for an endpoint that has those blocks.
    if (refused.refusal().kind != RefusalKind::pruned) throw;
  }
  if (hash_at(contact, seen.head.number) != seen.head.hash)
    throw Refused(RefusalKind::not_yet_known, "its head has changed");
  return adopt({seen.head}, seen.endpoint);
}

bool Tracker::adopt(const std::vector<BlockRef>& blocks, RpcId from) {
  const bool fits = canonical_.extend(blocks);
  if (fits) move_head(blocks.back(), from);
  return fits;
}

void Tracker::move_head(const BlockRef& block, RpcId from) {
  const Instant now = Clock::now();
  if (head_ && moved_at_ != Instant::min() && block.number > head_->number) {
    const Duration known = following_.chain().block_time;
    block_time_ =
        (3 * block_time_ + std::min((now - moved_at_) / (block.number - head_->number), 4 * block_time_)) / 4;
    if (known > 0s) block_time_ = std::min(block_time_, known);
    block_time_ = std::max<Duration>(block_time_, 10ms);
  }
  head_ = block;
  moved_at_ = now;
  watch_.follow(from, block.number, block_time_);
}

void Tracker::settle_dispute(std::span<const HeadReport> all) {
  std::vector<BranchVote> votes;
  std::vector<const HeadReport*> holders;
  for (const HeadReport& seen : all) {
    const Verdict* const verdict = verdict_on(seen);
    if (verdict == nullptr) continue;
    votes.push_back({seen.head.number, verdict->fork ? std::optional(verdict->fork->from) : std::nullopt,
                     seen.moved_at, verdict->higher_since});
    holders.push_back(&seen);
  }
  for (size_t i = 0; head_ && i < votes.size(); ++i) {
    if (!prevails(votes[i], votes, {head_->number, moved_at_, block_time_}, Clock::now())) continue;
    const HeadReport& seen = *holders[i];
    const Fork& fork = verdict_on(seen)->fork.value();
    if (fork.is_below_finality && !outvotes_the_silent(fork)) continue;
    ask(seen.endpoint, [&](pool::Contact& contact) { reorganise(contact, seen); });
    // Whether it worked or not, the verdict is spent.
    verdicts_.erase(seen.endpoint);
    return;
  }
}

// A deep fork ends the run, so a moment in which only its endpoint answers is not enough.
bool Tracker::outvotes_the_silent(const Fork& fork) const {
  int balance = 0;
  for (const auto& [id, verdict] : verdicts_) {
    const auto heard_at = assessed_.find(id);
    if (heard_at == assessed_.end() || Clock::now() - heard_at->second > silent_vote_lasts) continue;
    if (verdict.fork) balance += verdict.fork->is_below_finality ? 1 : 0;
    if (!verdict.fork && verdict.height >= fork.from) --balance;
  }
  return balance > 0;
}

// A chain that was reset to below the recent blocks contradicts none of them, and looks like one that lags.
void Tracker::check_for_reset(std::span<const HeadReport> all) {
  if (!head_ || all.empty() || Clock::now() < next_check_for_reset_) return;
  const BlockRef& highest = all.front().head;
  const bool was_shorter = std::exchange(is_shorter_, highest.number < head_->number);
  if (!is_shorter_) return;
  next_check_for_reset_ = Clock::now() + between_checks_for_reset;
  // A run beside this one may have met the reset first, and dropped every hash that would show it.
  if (canonical_.highest_block().value_or(BlockRef{-1}).number < head_->number) throw HeadRemoved();
  // A local node does not lag. It has been rolled back, or restarted with the same first block.
  const bool is_reset = was_shorter && following_.options.is_local && all.size() == assessed_.size();
  if (is_reset && !failure_of_endpoints([&] { canonical_.require_final_blocks(highest.number); }))
    throw DeepFork(following_.chain(), highest.number + 1);
  if (std::exchange(checked_for_reset_, highest.hash) == highest.hash) return;
  const bool all_answer = std::cmp_equal(
      std::ranges::count_if(
          assessed_, [](const auto& heard) { return Clock::now() - heard.second < silent_vote_lasts; }),
      all.size());
  if (!all_answer || failure_of_endpoints([&] { canonical_.require_final_blocks(highest.number); }))
    checked_for_reset_ = {};
}

void Tracker::reorganise(pool::Contact& contact, const HeadReport& seen) {
  if (const ChainId id = source_->chain_id(contact); id != following_.chain().id)
    throw Refused(RefusalKind::unreachable, fmt::format("it is now on chain {}", id));
  const auto their_hash = [&](BlockNumber height) { return hash_at(contact, height); };
  const BlockRef old_head = head_.value();
  // Behind a load balancer, one node may be stuck on an orphan while the others have our head.
  if (seen.head.number < old_head.number) {
    const auto latest = source_->tagged_block(contact, BlockTag::latest);
    if (latest && latest->number >= old_head.number && their_hash(old_head.number) == old_head.hash) return;
  }
  const std::optional<Fork> fork = canonical_.fork_of(seen.head, their_hash);
  if (!fork || (fork->is_below_finality && !outvotes_the_silent(*fork))) return;
  const BlockRange heights{std::min(fork->from, seen.head.number), seen.head.number};
  const std::vector<BlockRef> branch = fork->is_below_finality
                                           ? std::vector<BlockRef>()
                                           : source_->blocks(contact, heights.first(longest_link));
  if (!canonical_.roll_back(*fork, branch, old_head.number)) return;
  log::warning("the chain has reorganised: removed {} {}, and the head is now {}",
               fork->from == old_head.number ? "block" : "blocks",
               to_string(BlockRange{fork->from, old_head.number}), seen.head.number);
  head_.reset();
  move_head(branch.back(), seen.endpoint);
  for (const auto& [id, verdict] : std::exchange(verdicts_, {})) {
    if (!verdict.fork)
      following_.endpoints.pool().judge(id, [&](pool::Health& health) {
        health.saw_head(health.position ? health.position->head : 0, fork->from);
      });
  }
  assessed_.clear();
  following_.listener.rolled_back(fork->from);
  watch_.news.notify();
}

void Tracker::publish(std::span<const HeadReport> all) {
  std::vector<CanonicalChain::Tags> tags;
  bool is_backed = false;
  for (const HeadReport& seen : all) {
    const Verdict* const verdict = verdict_on(seen);
    if (!head_ || (verdict != nullptr && verdict->fork)) continue;
    // The tag of one that is yet to be judged counts too, or the first to be judged would set finality alone.
    is_backed |= verdict != nullptr;
    // One that is stuck would hold finality back.
    if (seen.head.number < head_->number &&
        std::max(seen.moved_at, seen.rose_at) < Clock::now() - 10s - 3 * block_time_ - seen.rest)
      continue;
    const auto up_to_head = [&](std::optional<BlockNumber> tag) {
      return tag ? std::optional(std::min(*tag, seen.head.number)) : tag;
    };
    tags.push_back({up_to_head(seen.finalized), up_to_head(seen.safe)});
  }
  if (!is_backed || !head_) return;
  following_.listener.advanced(
      canonical_.advance(head_->number, tags, following_.options.tag, following_.options.lag, Clock::now())
          .target);
  canonical_.mark_final(Clock::now());
}

}  // namespace ethidx::chain
