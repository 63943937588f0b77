#pragma once

#include "ethidx/app/command_line.hpp"

namespace ethidx::app {

/// The flags, the environment and the config file, merged.
struct Invocation {
  CommandLine line;
  Settings settings;              ///< Of the process and its chain.
  std::vector<Settings> streams;  ///< At least one.
  std::vector<std::string> warnings;
};

Invocation read_invocation(const CommandLine& line);

}  // namespace ethidx::app
