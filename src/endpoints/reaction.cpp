#include "ethidx/endpoints/reaction.hpp"
#include "ethidx/base/errors.hpp"

namespace ethidx::endpoints {
namespace {

using enum RefusalKind;

constexpr int most_attempts = 6;

/// Whether the fault is the endpoint's for now, and says nothing of the task.
bool spares_the_task(const Refusal& refusal) {
  const RefusalKind kind = refusal.kind;
  return kind == rate || kind == quota || kind == unreachable || kind == wrong || refusal.level ||
         refusal.lacked;
}

std::vector<Task> halves(const Task& task) {
  const BlockRange first = task.blocks.first((task.blocks.size() + 1) / 2);
  if (first == task.blocks) return {task};
  return {task.narrowed_to(first), task.narrowed_to({first.to + 1, task.blocks.to})};
}

}  // namespace

void judge_endpoint(pool::Health& health, const Refusal& refusal, Instant now) {
  if (refusal.lacked) return health.note_lack(refusal, now);
  if (refusal.kind != wrong && refusal.level && refusal.block) {
    return health.rule_out_level(refusal, *refusal.level, *refusal.block);
  }
  switch (refusal.kind) {
    case rate: return health.note_error(refusal);
    case quota:
    case unreachable: return health.take_down(refusal, now);
    case auth:
    case method:
    case needs_address:
    case pruned: return health.reexamine(refusal, now);
    case wrong: return health.quarantine(describe(refusal), Verification::bloom);
    default: return health.rest(refusal, now);
  }
}

void judge_poll(pool::Health& health, const Refusal& refusal, int failures_in_a_row, Instant now) {
  if (spares_the_task(refusal)) return judge_endpoint(health, refusal, now);
  failures_in_a_row < pool::failures_until_down ? health.note_error(refusal) : health.take_down(refusal, now);
}

std::optional<Refusal> refusal_of(const pool::Contact& contact, const std::stop_token& stop,
                                  const std::function<void()>& ask) {
  try {
    ask();
    return std::nullopt;
  } catch (const Refused& refused) {
    return refused.refusal();
  } catch (const Cancelled&) {
    if (stop.stop_requested()) throw;
    return Refusal{timeout, "no answer in " + format_duration(contact.silence())};
  }
}

Retry plan_retry(Task task, RpcId endpoint, const Refusal& refusal) {
  if (spares_the_task(refusal)) return {{task}};
  task.avoid(endpoint);
  const Duration stated = refusal.wait.value_or(0s);

  // The blocks will come. Until then, the half that is there need not wait.
  if (refusal.kind == not_yet_known) return {halves(task), std::max<Duration>(stated, 300ms)};

  // A range that fails twice is halved, down to the blocks that are at fault, so that only those die.
  // An Aptos node that does not serve a handle fails every part alike, and there are billions.
  const bool fails_whole = !family_of(task.chain_id).has_logs && refusal.kind == method;
  if (task.attempts > 0 && task.blocks.size() > 1 && !fails_whole)
    return {halves(task), std::max<Duration>(stated, 50ms)};
  if (++task.attempts >= most_attempts) return {};
  return {{task}, std::max(stated, backoff(250ms, task.attempts - 1, 30s))};
}

}  // namespace ethidx::endpoints
