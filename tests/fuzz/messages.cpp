#include "ethidx/base/errors.hpp"
#include "ethidx/queue/task_message.hpp"
#include "target.hpp"

namespace ethidx::fuzz {

void try_input(std::string_view input) {
  constexpr std::string_view database = "here";
  const auto task = unless_rejected<Error>([&] { return queue::task_from_json(input, database); });
  if (!task) return;
  expect(task->blocks.from >= 0 && !task->blocks.empty() && task->blocks.to < max_block,
         "its blocks can exist");
  expect(is_storable(task->stream), "its stream can be looked up");

  const std::string written = queue::task_to_json(*task, database);
  expect(queue::task_to_json(queue::task_from_json(written, database), database) == written,
         "a task that is published again reads back as itself");
}

}  // namespace ethidx::fuzz
