#pragma once

#include <string>
#include <vector>

namespace ethidx::cli {

/// Runs the command line, less the program's name, and returns the exit status.
int main(const std::vector<std::string>& words);

}  // namespace ethidx::cli
