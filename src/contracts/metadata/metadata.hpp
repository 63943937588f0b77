#pragma once

#include <set>

#include "ethidx/contracts/keeper.hpp"
#include "multicall.hpp"

namespace ethidx::contracts {

/// Fills `token_metadata` and `pool_metadata` for the contracts that the survey has found.
class MetadataReader {
 public:
  MetadataReader(pg::Session& session, ChainId chain_id, StateReader& state)
      : session_(session), chain_id_(chain_id), state_(state), multicall_(state, session.stop_token()) {}

  /// Asks up to `most` contracts. Returns how many that were. Throws Unanswered if no endpoint answers.
  int64_t step(int64_t most, const RunState& run);

  /// Whether some were left for later, which `try_all_again` then takes up.
  [[nodiscard]] bool has_put_off() const { return !put_off_.empty(); }
  void try_all_again() { put_off_.clear(); }

 private:
  struct Subject;

  void ask(std::vector<Subject>& subjects, const StateAt& at);
  void check_doubtful(std::vector<Subject>& subjects, const StateAt& at, BlockNumber finalized);
  void store(pg::Connection& db, const Subject& subject) const;

  pg::Session& session_;
  ChainId chain_id_;
  StateReader& state_;
  Multicall multicall_;
  std::set<Address> put_off_;
};

}  // namespace ethidx::contracts
