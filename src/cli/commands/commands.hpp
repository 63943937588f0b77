#pragma once

#include <stop_token>
#include "config_names.hpp"

namespace ethidx::cli {

constexpr int exit_done = 0;
constexpr int exit_failure = 1;
constexpr int exit_usage = 2;
constexpr int exit_incomplete = 3;

/// Logs the failure, and returns the exit status that it means.
int status_after(const std::exception& failure);

// Each returns the exit status.
using CommandFunction = int(const Invocation& invocation, const std::stop_token& stop);

CommandFunction index_command;
CommandFunction init_command;
CommandFunction worker_command;
CommandFunction retry_command;
CommandFunction verify_command;
CommandFunction doctor_command;
CommandFunction status_command;
CommandFunction sql_command;
CommandFunction reader_command;
CommandFunction drop_command;
CommandFunction export_command;
CommandFunction serve_command;
CommandFunction migrate_command;
CommandFunction redecode_command;
CommandFunction rebuild_command;
CommandFunction signatures_command;

}  // namespace ethidx::cli
