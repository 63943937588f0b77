#pragma once

#include <span>

#include "ethidx/config/settings.hpp"

namespace ethidx::config {

struct Flag {
  enum class Scope {
    command_line,
    process,
    chain,
    stream
  };  ///< The innermost place where a file may set it.
  enum class Arity { none, one, many };

  std::string_view name;
  Scope scope;
  Arity arity;
};

std::span<const Flag> known_flags();

struct CommandLine {
  std::vector<std::string> words;  ///< The command and its arguments. A run has none.
  Layer flags;
};

CommandLine parse_command_line(const std::vector<std::string>& words);
Layer read_environment();
std::string_view help_text();

}  // namespace ethidx::config
