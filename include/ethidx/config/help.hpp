#pragma once

#include <string>

#include "ethidx/config/command_table.hpp"

namespace ethidx::config {

/// What `ethidx --help` prints: every command and option. The build makes the man page from it.
std::string general_help();

/// What `ethidx COMMAND --help` prints: the command, and the options that it uses.
std::string command_help(const CommandInfo& command);

}  // namespace ethidx::config
