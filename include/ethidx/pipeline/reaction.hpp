#pragma once

#include "ethidx/model/task.hpp"
#include "ethidx/pool/health.hpp"

namespace ethidx::pipeline {

// The one place that decides what follows from a refusal.

void judge_endpoint(pool::Health& health, const Refusal& refusal, Instant now);

/// The tasks that take a failed one's place. With none, it is dead.
struct Retry {
  std::vector<Task> tasks;
  Duration delay{};
};

Retry plan_retry(Task task, RpcId endpoint, const Refusal& refusal);

}  // namespace ethidx::pipeline
