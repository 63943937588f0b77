#include "ethidx/app/main.hpp"

int main(int argc, char** argv) {
  return ethidx::app::main({argv + 1, argv + argc});
}
