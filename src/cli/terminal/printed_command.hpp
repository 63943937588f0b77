#pragma once
#include "config_names.hpp"

namespace ethidx::cli {

// For commands that are printed for the user to run.

/// Quoted, unless a shell takes it as it is.
std::string shell_word(const std::string& text);

/// Those of the invocation's flags that lead to its database, each after a space, but for `--db`, which may
/// hold a password.
std::string database_flags(const Invocation& invocation);

}  // namespace ethidx::cli
