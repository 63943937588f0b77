#include "ethidx/endpoints/quorum.hpp"

#include <future>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/threads.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::endpoints {
namespace {

constexpr auto witness_patience = 2s;
constexpr auto voter_patience = 10s;
constexpr size_t few_voters = 3;
constexpr size_t most_voters = 32;
constexpr int rounds_of_confirming = 2;
// Once the outcome is certain, the others are heard only to find those that are on another fork.
constexpr auto wait_after_majority = 300ms;

void add_to(Vote& vote, Vote more) {
  std::ranges::move(more.opinions, std::back_inserter(vote.opinions));
  if (!more.failure.empty()) vote.failure = std::move(more.failure);
}

int64_t votes_for_first(const Vote& vote) {
  return vote.opinions.empty() ? 0 : std::ranges::count(vote.opinions, vote.opinions[0].hash, &Opinion::hash);
}

}  // namespace

bool Vote::is_outvoted(RpcId id) const {
  return hash &&
         std::ranges::any_of(opinions, [&](const Opinion& one) { return one.id == id && one.hash != *hash; });
}

std::string Vote::dispute(BlockNumber height) const {
  std::vector<std::string> labels;
  std::ranges::transform(opinions, std::back_inserter(labels), &Opinion::label);
  return fmt::format("{} disagree on the hash of block {}", listed(labels), height);
}

Opinion Quorum::opinion_of(RpcId id, const Hash32& hash) const {
  const std::vector<pool::Endpoint> all = pool_.snapshot();
  const pool::Endpoint& endpoint = *std::ranges::find(all, id, &pool::Endpoint::id);
  const Position position = endpoint.health.position.value_or(Position{});
  return {id, endpoint.label, hash, position.head,
          position.finalized.value_or(position.head - chain_.finality_depth)};
}

void Quorum::ask(Vote& vote, ChainSource& source, pool::Contact& contact, BlockNumber height,
                 const std::stop_token& stop) const {
  const std::optional<Refusal> refusal = refusal_of(contact, stop, [&] {
    const std::vector<BlockRef> found = source.blocks(contact, {height, height});
    vote.opinions.push_back(opinion_of(contact.id(), found.empty() ? Hash32{} : found.front().hash));
  });
  if (!refusal || refusal->kind == RefusalKind::pruned || refusal->kind == RefusalKind::not_yet_known) return;
  vote.failure = contact.label() + ": " + describe(*refusal);
  pool_.judge(contact.id(), [&](pool::Health& health) { judge_endpoint(health, *refusal, Clock::now()); });
}

void Quorum::ask_together(Vote& vote, Contacts contacts, BlockNumber height, std::stop_source& enough,
                          const std::stop_token& stop) const {
  const int64_t voters = std::ssize(vote.opinions) + std::ssize(contacts);
  std::vector<std::future<Vote>> pending;
  for (const auto& contact : contacts) {
    pending.push_back(std::async(std::launch::async, [this, &contact, height, &enough] {
      Vote own;
      try {
        ask(own, *make_source_(chain_), *contact, height, enough.get_token());
      } catch (const Cancelled&) {
        // Its answer is no longer needed.
      }
      return own;
    }));
  }
  for (Instant until = Instant::max(); !pending.empty();) {
    pending.front().wait_for(2ms);
    std::erase_if(pending,
                  [&](std::future<Vote>& one) { return is_ready(one) && (add_to(vote, one.get()), true); });
    if (2 * votes_for_first(vote) > voters) until = std::min(until, Clock::now() + wait_after_majority);
    if (Clock::now() > until) enough.request_stop();
  }
  if (stop.stop_requested()) throw Cancelled();
}

void Quorum::decide(Vote& vote, BlockNumber height) const {
  vote.hash = prevailing_hash(vote.opinions, height);
  for (const Opinion& one : vote.opinions) {
    if (vote.hash == one.hash) continue;
    pool_.judge(one.id, [&](pool::Health& health) {
      if (vote.hash && height > one.finalized) return health.saw_head(one.head, one.finalized + 1);
      if (vote.hash) {
        return health.quarantine(
            fmt::format("wrong reply: its hash of block {} is not the one that most endpoints give", height),
            Verification::receipts);
      }
      for (const Opinion& other : vote.opinions) {
        if (other.hash != one.hash && height <= std::min(one.finalized, other.finalized))
          health.rivals.insert(other.id);
      }
    });
  }
}

Vote Quorum::vote(BlockNumber height, Asked asked, const std::stop_token& stop) const {
  std::stop_source enough;
  const std::stop_callback if_stopped(stop, [&] { enough.request_stop(); });
  const auto all = pool_.contacts(height, std::nullopt, voter_patience, enough.get_token());
  const Contacts voters = std::span(all).first(std::min(all.size(), most_voters));
  const size_t first = asked == Asked::all ? voters.size() : std::min(voters.size(), few_voters);
  Vote vote;
  ask_together(vote, voters.first(first), height, enough, stop);
  if (first < voters.size() && votes_for_first(vote) < static_cast<int64_t>(first))
    return this->vote(height, Asked::all, stop);
  decide(vote, height);
  return vote;
}

bool Quorum::confirm(ChainSource& source, RpcId giver, const BlockRef& block, bool is_final,
                     const std::stop_token& stop) const {
  Vote vote;
  for (int round = 0; round < rounds_of_confirming && vote.opinions.empty(); ++round) {
    vote.failure.clear();
    for (const auto& witness : pool_.contacts(block.number, giver, witness_patience, stop)) {
      ask(vote, source, *witness, block.number, stop);
      if (vote.opinions.size() == 1 && vote.opinions[0].hash == block.hash) return true;
    }
    if (vote.failure.empty()) break;
  }
  if (vote.opinions.empty()) {
    require_no_rival(giver);
    return false;
  }
  vote.opinions.push_back(opinion_of(giver, block.hash));
  // One endpoint's tag does not make a block final.
  for (Opinion& one : vote.opinions) {
    if (!is_final) one.finalized = std::min(one.finalized, block.number - 1);
  }
  decide(vote, block.number);
  require_win(vote, giver, block.number, is_final);
  return true;
}

void Quorum::require_no_rival(RpcId giver) const {
  for (const pool::Endpoint& other : pool_.snapshot()) {
    if (!other.config.active || other.health.standing == pool::Health::Standing::quarantined ||
        !other.health.rivals.contains(giver))
      continue;
    throw Refused(RefusalKind::passing,
                  fmt::format("{} and {} disagree on the hashes of blocks; another endpoint would settle it",
                              other.label, opinion_of(giver, {}).label));
  }
}

void Quorum::require_win(const Vote& vote, RpcId giver, BlockNumber height, bool is_final) const {
  if (vote.is_outvoted(giver))
    throw Refused(pool_.is_quarantined(giver) ? RefusalKind::wrong : RefusalKind::not_yet_known,
                  vote.dispute(height), height);
  if (!vote.is_tied()) return;
  if (!is_final) throw Refused(RefusalKind::not_yet_known, vote.dispute(height), height);
  throw Refused(RefusalKind::passing, vote.dispute(height) + "; another endpoint would settle it", height);
}

}  // namespace ethidx::endpoints
