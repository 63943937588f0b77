// Runs a target on each file of a folder, so that the tests keep its findings without libFuzzer.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>

#include "target.hpp"

int main(int /*count*/, char** arguments) try {
  size_t replayed = 0;
  for (const auto& entry : std::filesystem::directory_iterator(arguments[1])) {
    std::cerr << entry.path().filename().string() << '\n';
    std::ifstream file(entry.path(), std::ios::binary);
    ethidx::fuzz::try_input(std::string(std::istreambuf_iterator<char>(file), {}));
    ++replayed;
  }
  ethidx::fuzz::expect(replayed > 0, "the folder has inputs");
  return 0;
} catch (const std::exception& finding) {
  std::cerr << "Failed: " << finding.what() << '\n';
  return 1;
}
