#pragma once

#include "ethidx/app/command_line.hpp"

namespace ethidx::app {

/// The flags, the environment and the config file, merged.
struct Invocation {
  CommandLine line;
  Settings settings;              ///< Of the process, and of its chain if it has just one.
  std::vector<Settings> streams;  ///< At least one.
  std::vector<std::string> warnings;
  /// The same for each chain that has streams, which are in this order. Empty in each of those.
  std::vector<Invocation> chains;
  std::vector<Settings> projections;  ///< In each of those: the sections whose streams it has.
};

Invocation read_invocation(const CommandLine& line);

}  // namespace ethidx::app
