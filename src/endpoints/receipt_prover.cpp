#include "ethidx/endpoints/receipt_prover.hpp"

#include "ethidx/endpoints/answers.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::endpoints {
namespace {

constexpr int64_t blocks_per_batch = 64;
constexpr int64_t blocks_after_a_failure = 8;
constexpr int64_t receipts_per_request = 8;
constexpr int most_failed_batches = 8;
constexpr auto liar_patience = 10s;
// Some blocks have no logs, and a liar may have been at it for a while.
constexpr std::array<int64_t, 8> distances_looked_back{1, 2, 3, 8, 32, 256, 2048, 16'384};

/// A block without logs may pass on any chain, and so shows nothing.
bool has_provable_block_before(const Inquiry& inquiry, pool::Contact& contact, const FetchRequest& failed,
                               BlockNumber block) {
  FetchRequest request{.level = Verification::receipts, .head = failed.head, .finalized = failed.finalized};
  for (const int64_t distance : distances_looked_back) {
    if (distance > block) break;
    request.blocks = {block - distance, block - distance};
    request.only = {request.blocks};
    bool has_logs = false;
    const std::optional<Refusal> refusal = refusal_of(
        contact, inquiry.stop, [&] { has_logs = inquiry.source.fetch(contact, request).logs_read > 0; });
    if (has_logs) return true;
    if (refusal && refusal->kind != RefusalKind::unverifiable && refusal->kind != RefusalKind::unprovable)
      break;
  }
  return false;
}

/// Some providers keep a block's logs for longer than its receipts, so a search must show it too.
bool has_lost_logs(const Inquiry& inquiry, pool::Contact& contact, const FetchRequest& failed,
                   BlockNumber block) {
  FetchRequest search{.blocks = {block, block}, .head = failed.head, .finalized = failed.finalized};
  // Any search shows it, and one with all of a long list would take many calls.
  if (!failed.filter.addresses.empty()) search.filter.addresses = {*failed.filter.addresses.begin()};
  search.filter.topics = failed.filter.without_lists_over(1).topics;
  const std::optional<Refusal> refusal =
      refusal_of(contact, inquiry.stop, [&] { inquiry.source.fetch(contact, search); });
  return refusal && refusal->kind == RefusalKind::pruned && refusal->block == block;
}

/// Returns whether the endpoint proved the blocks of `request`.
bool prove_batch(const Inquiry& inquiry, pool::Contact& contact, const FetchRequest& request,
                 Proofs& proofs) {
  Fetched fetched;
  const std::optional<Refusal> refusal = refusal_of(contact, inquiry.stop, [&] {
    fetched = inquiry.source.fetch(contact, request);
    if (fetched.blocks.empty()) return;
    const BlockRef& last = fetched.blocks.back();
    inquiry.quorum.confirm(inquiry.source, contact.id(), last, last.number <= request.finalized,
                           inquiry.stop);
  });
  if (refusal) {
    proofs.is_unprovable |=
        refusal->kind == RefusalKind::unverifiable || refusal->kind == RefusalKind::unprovable;
    if (refusal->kind == RefusalKind::pruned && refusal->block &&
        has_lost_logs(inquiry, contact, request, *refusal->block))
      proofs.lost[*refusal->block] = contact.id();
    if (judge_fetch(inquiry, contact, request, *refusal))
      proofs.mismatches[contact.id()] = refusal->block.value();
    return false;
  }
  for (const BlockRef& block : fetched.blocks) {
    proofs.provers[block.number] = contact.id();
    inquiry.pool.note_proved(contact.id(), Verification::receipts, {block.number, block.number});
  }
  append(proofs.fetched, std::move(fetched));
  return true;
}

}  // namespace

Proofs prove_blocks(const Inquiry& inquiry, FetchRequest request, RangeSet blocks,
                    std::vector<RpcId> interested, std::optional<RpcId> liar) {
  if (request.reads_traces) return {.is_unprovable = true};
  request.level = Verification::receipts;
  request.blocks_per_request = receipts_per_request;
  pool::Need need{
      .levels = {request.level, request.level}, .avoid = std::move(interested), .is_optional = true};
  Proofs proofs;
  for (int failures = 0; !blocks.empty() && failures < most_failed_batches;) {
    need.blocks = blocks.span();
    const auto choice = inquiry.pool.acquire(need, inquiry.stop);
    const auto* const lease = std::get_if<std::unique_ptr<pool::Lease>>(&choice);
    const BlockRange offered =
        lease != nullptr ? (*lease)->offer().blocks : std::get<pool::Hopeless>(choice).blocks;
    const std::unique_ptr<pool::Contact> last_resort =
        lease == nullptr && liar ? inquiry.pool.contact_with_liar(*liar, liar_patience, inquiry.stop)
                                 : nullptr;
    pool::Contact* const contact = lease != nullptr ? lease->get() : last_resort.get();
    if (contact == nullptr) {
      blocks.remove(offered);
      continue;
    }
    request.only = blocks.within({offered}).first(failures == 0 ? blocks_per_batch : blocks_after_a_failure);
    request.blocks = request.only.span();
    if (prove_batch(inquiry, *contact, request, proofs)) {
      blocks.remove(request.only);
      continue;
    }
    ++failures;
    need.avoid.push_back(contact->id());
    if (last_resort) liar.reset();
  }
  return proofs;
}

bool judge_fetch(const Inquiry& inquiry, pool::Contact& contact, const FetchRequest& request,
                 const Refusal& refusal) {
  if (refusal.is_mismatch && has_provable_block_before(inquiry, contact, request, refusal.block.value())) {
    inquiry.pool.note_mismatch(contact.id(), refusal);
    return true;
  }
  inquiry.pool.judge(contact.id(),
                     [&](pool::Health& health) { judge_endpoint(health, refusal, Clock::now()); });
  return false;
}

}  // namespace ethidx::endpoints
