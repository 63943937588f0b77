#pragma once

#include "ethidx/config/settings.hpp"

namespace ethidx::config {

struct CommandLine {
  std::vector<std::string> words;  ///< The command and its arguments. A run has none.
  Layer flags;
};

CommandLine parse_command_line(const std::vector<std::string>& words);
/// The command of that name, which is a run for an empty one. Throws UsageError if there is none.
const CommandInfo& command_named(const std::string& name);

/// The line's command. Throws UsageError if it does not take the line's arguments or flags.
const CommandInfo& command_of(const CommandLine& line);

/// The options that are set by environment variables.
Layer read_environment();

}  // namespace ethidx::config
