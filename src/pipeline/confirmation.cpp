#include "confirmation.hpp"

#include "ethidx/base/errors.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/pipeline/reaction.hpp"

namespace ethidx::pipeline {
namespace {

constexpr auto witness_patience = 2s;
constexpr size_t most_witnesses = 7;
constexpr int rounds_of_confirming = 2;

struct Opinion {
  RpcId id = 0;
  std::string label;
  Hash32 hash{};
};

struct Poll {
  std::vector<Opinion> opinions;
  bool worth_repeating = false;
};

/// Stops at the first opinion if it agrees.
Poll ask_witnesses(pool::Pool& pool, ChainSource& source, RpcId except, const BlockRef& block,
                   const std::stop_token& stop) {
  Poll poll;
  auto witnesses = pool.contacts(block.number, except, witness_patience, stop);
  witnesses.resize(std::min(witnesses.size(), most_witnesses));
  for (const auto& witness : witnesses) {
    const std::optional<Refusal> failure = refusal_of(*witness, stop, [&] {
      const std::vector<BlockRef> found = source.blocks(*witness, {block.number, block.number});
      poll.opinions.push_back(
          {witness->id(), witness->label(), found.empty() ? Hash32{} : found.front().hash});
    });
    if (poll.opinions.size() == 1 && poll.opinions[0].hash == block.hash) break;
    if (!failure) continue;
    const Refusal& refusal = *failure;
    if (refusal.kind == RefusalKind::pruned || refusal.kind == RefusalKind::not_yet_known) continue;
    poll.worth_repeating |= refusal.kind == RefusalKind::passing || refusal.kind == RefusalKind::rate;
    pool.judge(witness->id(), [&](pool::Health& health) { judge_endpoint(health, refusal, Clock::now()); });
  }
  return poll;
}

/// A dispute is not won by the other side's silence.
void require_no_rival(const pool::Pool& pool, const pool::Lease& lease) {
  for (const pool::Endpoint& other : pool.snapshot()) {
    if (!other.config.active || other.health.standing == pool::Health::Standing::quarantined ||
        !other.health.rivals.contains(lease.id()))
      continue;
    throw Refused(RefusalKind::passing,
                  fmt::format("{} and {} disagree on the hashes of blocks; another endpoint would settle it",
                              other.label, lease.label()));
  }
}

/// The hash that more than half of them give.
std::optional<Hash32> majority_of(const std::vector<Opinion>& opinions) {
  for (const Opinion& one : opinions) {
    if (2 * static_cast<size_t>(std::ranges::count(opinions, one.hash, &Opinion::hash)) > opinions.size())
      return one.hash;
  }
  return std::nullopt;
}

}  // namespace

bool confirm_block(pool::Pool& pool, ChainSource& source, const pool::Lease& lease, const BlockRef& block,
                   bool is_final, const std::stop_token& stop) {
  Poll poll{.worth_repeating = true};
  for (int round = 0; round < rounds_of_confirming && poll.opinions.empty() && poll.worth_repeating;
       ++round) {
    poll = ask_witnesses(pool, source, lease.id(), block, stop);
  }
  if (poll.opinions.empty()) {
    require_no_rival(pool, lease);
    return false;
  }

  poll.opinions.push_back({lease.id(), lease.label(), block.hash});
  const std::optional<Hash32> majority = majority_of(poll.opinions);
  std::vector<std::string> labels;
  for (const Opinion& opinion : poll.opinions) {
    labels.push_back(opinion.label);
    if (is_final && !majority && opinion.hash != block.hash) {
      pool.judge(opinion.id, [&](pool::Health& health) { health.rivals.insert(lease.id()); });
      pool.judge(lease.id(), [&](pool::Health& health) { health.rivals.insert(opinion.id); });
    }
    if (!is_final || !majority || opinion.hash == *majority) continue;
    const std::string why = fmt::format(
        "wrong reply: its hash of block {} is not the one that most endpoints give", block.number);
    pool.judge(opinion.id, [&](pool::Health& health) { health.quarantine(why, Verification::receipts); });
  }
  if (majority == block.hash) return true;

  const std::string dispute =
      fmt::format("{} disagree on the hash of block {}", join(labels, " and "), block.number);
  if (!is_final) throw Refused(RefusalKind::not_yet_known, dispute, block.number);
  if (majority) throw Refused(RefusalKind::wrong, dispute, block.number);
  throw Refused(RefusalKind::passing, dispute + "; another endpoint would settle it", block.number);
}

}  // namespace ethidx::pipeline
