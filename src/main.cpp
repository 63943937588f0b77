#include "ethidx/cli/main.hpp"

int main(int argc, char** argv) {
  return ethidx::cli::main({argv + 1, argv + argc});
}
