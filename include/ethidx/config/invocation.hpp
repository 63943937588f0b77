#pragma once

#include "ethidx/config/command_line.hpp"

namespace ethidx::config {

/// The flags, the environment and the config file, merged.
struct Invocation {
  CommandLine line;
  Settings settings;              ///< Of the process, and of its chain if it has just one.
  std::vector<Settings> streams;  ///< At least one.
  std::vector<std::string> warnings;
  /// One Invocation for each chain that has streams, in the order of `streams`. Their own `chains` are empty.
  std::vector<Invocation> chains;
  std::vector<Settings> projections;  ///< Only in a chain's part: its `[projections]` sections.
  std::vector<Settings> webhooks;     ///< Likewise.
};

Invocation read_invocation(const CommandLine& line);

}  // namespace ethidx::config
