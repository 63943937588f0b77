#include "ethidx/pool/health.hpp"

#include <fmt/core.h>

namespace ethidx::pool {
namespace {

// An endpoint that is in use shows its changes by its refusals, and a probe costs about ten calls.
constexpr auto between_routine_probes = 1h;
constexpr auto between_probes_for_a_change = 5min;
constexpr auto fork_remembered_for = 10s;
constexpr auto quota_wait = 10min;

bool has_method_for(const Abilities& abilities, Verification level, bool has_address) {
  if (level == Verification::receipts) return abilities.receipts;
  return abilities.logs &&
         (abilities.logs_without_address || (level == Verification::checked && has_address));
}

}  // namespace

void Health::note_error(const Refusal& refusal) {
  last_error = describe(refusal);
  ++unreported.errors;
  ++unreported.failures[{refusal.kind, last_error}];
}

void Health::probe_passed(const Position& seen, const std::optional<Examination>& examined, Instant now) {
  if (standing == Standing::quarantined) return;
  position = seen;
  saw_head(seen.head);
  if (examined) {
    examination = examined;
    examination_due = false;
    pruned_handles.clear();
  }
  standing = Standing::up;
  reason.clear();
  failed_probes = 0;
  waits_as_told = false;
  // What it lacks is never asked of it, so only a probe can show that it has come to have it.
  const Examination known = examination.value_or(Examination{});
  const bool lacks_nothing = known.earliest == 0 && known.abilities == Abilities{};
  next_probe = now + (lacks_nothing ? between_routine_probes : between_probes_for_a_change);
}

void Health::saw_head(BlockNumber head, std::optional<BlockNumber> fork) {
  forks_at = fork;
  fork_seen_at = Clock::now();
  saw_head(head);
}

void Health::saw_head(BlockNumber head) {
  if (Clock::now() - fork_seen_at > fork_remembered_for) forks_at.reset();
  if (position) position->head = std::min(head, forks_at.value_or(max_block) - 1);
}

void Health::probe_failed(const Refusal& refusal, Instant now) {
  ++failed_probes;
  if (refusal.kind == RefusalKind::auth) {
    note_error(refusal);
    return set_aside(last_error, now);
  }
  take_down(refusal, now);
}

void Health::task_succeeded(Verification level) {
  failures = 0;
  resting_until = {};
  if (shortfalls.contains(level)) shortfalls[level].in_a_row = 0;
}

void Health::rest(const Refusal& refusal, Instant now) {
  resting_until = now + backoff(500ms, failures++, 60s);
  if (failures >= failures_until_down) return take_down(refusal, now);
  note_error(refusal);
}

void Health::take_down(const Refusal& refusal, Instant now) {
  note_error(refusal);
  if (standing == Standing::quarantined) return;
  if (standing == Standing::up) down_since = now;
  standing = Standing::down;
  reason = last_error;
  waits_as_told = refusal.kind == RefusalKind::quota || refusal.wait > 0s;
  const Duration usual = refusal.kind == RefusalKind::quota ? quota_wait : backoff(100ms, failed_probes, 60s);
  next_probe = now + (refusal.wait > 0s ? *refusal.wait : usual);
}

void Health::reexamine(const Refusal& refusal, Instant now) {
  rest(refusal, now);
  examination_due = true;
}

void Health::set_aside(std::string why, Instant now) {
  if (standing == Standing::quarantined) return;
  standing = Standing::set_aside;
  reason = std::move(why);
  next_probe = now + between_probes_for_a_change;
}

void Health::try_afresh(Instant now) {
  if (standing == Standing::quarantined || only_announces) return;
  if (standing != Standing::up) standing = Standing::unprobed;
  examination_due = true;
  next_probe = now;
  last_error.clear();
  lacks.clear();
  for (auto& [level, shortfall] : shortfalls) shortfall.blocks = shortfall.blocks.within(barred_blocks);
}

// A run of failures rules out ever more blocks, so that a chain which cannot be proved is soon left alone.
void Health::rule_out_level(const Refusal& refusal, Verification level, BlockNumber block) {
  note_error(refusal);
  for (const Verification affected : verification_levels) {
    if (affected < level) continue;
    Shortfall& shortfall = shortfalls[affected];
    const int64_t reach = (int64_t{1} << (2 * std::min(shortfall.in_a_row++, 20))) - 1;
    shortfall.blocks.add(BlockRange{block - reach, block + reach});
    shortfall.reason = last_error;
  }
  if (refusal.kind != RefusalKind::unverifiable && refusal.kind != RefusalKind::unprovable) return;
  shortfalls[level].unproved.add(BlockRange{block, block});
  if (refusal.kind == RefusalKind::unverifiable || refusal.unknown_format)
    shortfalls[level].failed_proofs.add(BlockRange{block, block});
  shortfalls[level].proof_failed_at = Clock::now();
}

void Health::note_lack(const Refusal& refusal, Instant now) {
  lacks[refusal.lacked.value()] = {refusal.block.value_or(max_block), refusal.message,
                                   now + refusal.wait.value_or(between_probes_for_a_change)};
}

const Health::Lack* Health::lack_of(Service service, BlockNumber block) const {
  const auto lack = lacks.find(service);
  return lack != lacks.end() && block <= lack->second.up_to && Clock::now() < lack->second.until
             ? &lack->second
             : nullptr;
}

void Health::bar_block(const Refusal& refusal) {
  const BlockNumber block = refusal.block.value();
  for (auto& [level, shortfall] : shortfalls) shortfall.in_a_row = 0;
  rule_out_level(refusal, refusal.level.value(), block);
  barred_blocks.add(BlockRange{block, block});
}

void Health::lift_bars(BlockRange blocks) {
  const RangeSet lifted = barred_blocks.within({blocks});
  barred_blocks.remove(lifted);
  for (auto& [level, shortfall] : shortfalls) shortfall.blocks.remove(lifted);
}

void Health::hold_in_quarantine(std::string why) {
  standing = Standing::quarantined;
  reason = std::move(why);
}

void Health::count_lie(std::string why, Verification doubted) {
  must_prove = true;
  last_error = std::move(why);
  ++unreported.lies;
  ++unreported.errors;
  ++unreported.failures[{RefusalKind::wrong, last_error}];
  unreported_doubt = std::max(doubted, unreported_doubt.value_or(doubted));
}

void Health::demand_proofs(std::string why) {
  if (examination && !examination->abilities.receipts) return quarantine(std::move(why), Verification::bloom);
  if (standing != Standing::quarantined) count_lie(std::move(why), Verification::bloom);
}

void Health::quarantine(std::string why, Verification doubted) {
  if (standing == Standing::quarantined) return;
  hold_in_quarantine(why);
  count_lie(std::move(why), doubted);
}

bool Health::offers(Verification level, BlockNumber block, bool has_address) const {
  if (barred_blocks.contains(block)) return false;
  const auto shortfall = shortfalls.find(level);
  if (shortfall != shortfalls.end() && shortfall->second.blocks.contains(block)) return false;
  return !examination ||
         (block >= examination->earliest && has_method_for(examination->abilities, level, has_address));
}

BlockNumber Health::alike_until(BlockNumber block) const {
  BlockNumber last = max_block;
  if (examination && block < examination->earliest) last = examination->earliest - 1;
  if (position && block <= position->head) last = std::min(last, position->head);
  const auto stop_at_edge_of = [&](const RangeSet& blocks) {
    if (const auto next = blocks.first_within({block, max_block}))
      last = std::min(last, next->from == block ? next->to : next->from - 1);
  };
  for (const auto& [level, shortfall] : shortfalls) stop_at_edge_of(shortfall.blocks);
  stop_at_edge_of(barred_blocks);
  if (const Lack* const lack = lack_of(Service::traces, block)) last = std::min(last, lack->up_to);
  return last;
}

std::string Health::why_not(Verification least, BlockNumber block, bool has_address) const {
  if (standing != Standing::up) return reason.empty() ? "it has not answered" : reason;
  if (examination && block < examination->earliest) {
    return fmt::format("its history is pruned before {} {}", unit_of(position.value_or(Position{}).chain_id),
                       examination->earliest);
  }
  for (const auto& [level, shortfall] : shortfalls) {
    if (level < least || !shortfall.blocks.contains(block)) continue;
    return shortfall.reason + (barred_blocks.contains(block)
                                   ? ", though earlier blocks pass; add another endpoint, or accept its word "
                                     "with --verify checked"
                                   : "");
  }
  if (least == Verification::receipts) return "it does not serve eth_getBlockReceipts";
  if (examination && examination->abilities.logs && (!has_address || least == Verification::bloom)) {
    return "it serves eth_getLogs only for a given address, and no receipts";
  }
  return "it serves neither eth_getLogs nor eth_getBlockReceipts";
}

}  // namespace ethidx::pool
