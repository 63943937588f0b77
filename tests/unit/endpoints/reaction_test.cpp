#include "ethidx/endpoints/reaction.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::endpoints;

TEST_CASE("only the block that always fails dies") {
  std::vector<Task> tasks{{TaskCode::events, 1, "all", {0, 99}}};
  RangeSet served;
  std::vector<BlockRange> dead;
  while (!tasks.empty()) {
    const Task task = tasks.back();
    tasks.pop_back();
    if (!task.blocks.contains(37)) {
      served.add(task.blocks);
      continue;
    }
    const Retry retry = plan_retry(task, 1, {RefusalKind::passing});
    if (retry.tasks.empty()) dead.push_back(task.blocks);
    tasks.insert(tasks.end(), retry.tasks.begin(), retry.tasks.end());
  }
  CHECK(dead == std::vector<BlockRange>{{37, 37}});
  CHECK(served == RangeSet{{0, 36}, {38, 99}});
}

TEST_CASE("what is the endpoint's fault uses up no attempt") {
  using enum RefusalKind;
  const Task task{TaskCode::events, 1, "all", {5, 5}, 5};
  for (const RefusalKind kind : {rate, quota, unreachable, wrong, not_yet_known}) {
    const Retry retry = plan_retry(task, 1, {kind});
    REQUIRE(retry.tasks.size() == 1);
    CHECK(retry.tasks[0].attempts == task.attempts);
  }
  CHECK(plan_retry(task, 1, {passing}).tasks.empty());
}
