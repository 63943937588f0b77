#pragma once

#include <span>
#include <string>
#include <vector>

namespace ethidx::config {

/// What may stand where the user is typing.
struct Completions {
  std::vector<std::string> words;  ///< The shell keeps those that start with what has been typed.
  bool is_path = false;
};

/// `typed` is the command line as bash splits it, without the program, up to and with the word being typed.
Completions complete(std::span<const std::string> typed);

}  // namespace ethidx::config
