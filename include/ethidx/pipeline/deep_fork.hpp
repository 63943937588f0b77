#pragma once

#include "ethidx/base/errors.hpp"
#include "ethidx/model/chain.hpp"

namespace ethidx::pipeline {

/// The chain has left blocks that were stored as final. Only the user may decide to remove those.
class DeepFork : public Error {
 public:
  DeepFork(const Chain& chain, BlockNumber from)
      : Error(
            "{0} has forked below finality: the endpoints no longer have the blocks that are stored from {1} "
            "on. "
            "If they are right, run `ethidx drop --chain {2} --from {1}` and start ethidx again",
            chain.name, from, is_one_word(chain.name) ? chain.name : std::to_string(chain.id)) {}

 private:
  static bool is_one_word(const std::string& name) {
    return std::ranges::all_of(name, [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
    });
  }
};

}  // namespace ethidx::pipeline
