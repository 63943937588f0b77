#pragma once

#include "ethidx/model/task.hpp"

namespace ethidx::queue {

constexpr size_t most_message_bytes = 16 << 10;

/// `database` identifies the one that the task is planned for. A foreign task names none.
std::string task_to_json(const Task& task, std::string_view database);

/// Throws Error with the reason, also for a task that is planned for another database.
Task task_from_json(std::string_view text, std::string_view database);

}  // namespace ethidx::queue
