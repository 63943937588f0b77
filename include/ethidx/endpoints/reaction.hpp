#pragma once

#include <stop_token>
#include "ethidx/model/task.hpp"
#include "ethidx/pool/health.hpp"
#include "ethidx/pool/traffic.hpp"

namespace ethidx::endpoints {

// What follows from a refused fetch or poll.

void judge_endpoint(pool::Health& health, const Refusal& refusal, Instant now);

/// For a failed question about the head, which is asked too often for each failure to count.
void judge_poll(pool::Health& health, const Refusal& refusal, int failures_in_a_row, Instant now);

/// Why `ask` got no answer through `contact`, if it got none. Throws Cancelled if stopped.
std::optional<Refusal> refusal_of(const pool::Contact& contact, const std::stop_token& stop,
                                  const std::function<void()>& ask);

/// The tasks that take a failed one's place. With none, it is dead.
struct Retry {
  std::vector<Task> tasks;
  Duration delay{};
};

Retry plan_retry(Task task, RpcId endpoint, const Refusal& refusal);

}  // namespace ethidx::endpoints
