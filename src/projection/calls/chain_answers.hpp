#pragma once

#include "ethidx/model/chain_state.hpp"
#include "ethidx/pg/database.hpp"
#include "periods.hpp"

namespace ethidx::projection {

/// What projections ask of the chain. Each answer is kept in PostgreSQL, so that it is asked for once, and a
/// rebuild gives the same rows. It throws Unanswered, and serves one thread at a time.
class ChainAnswers {
 public:
  /// With no `state`, only what is kept can be answered. `stop` ends the wait for the endpoints.
  ChainAnswers(pg::Session& session, ChainId chain_id, StateReader* state, std::stop_token stop)
      : session_(session), chain_id_(chain_id), state_(state), stop_(std::move(stop)) {}

  [[nodiscard]] bool has_endpoints() const { return state_ != nullptr; }

  /// Each must name its block's hash.
  std::vector<StateAnswer> call(std::span<const StateQuery> calls);

  /// The headers that are kept for `heights`, and the nearest on either side.
  KnownHeaders known_headers(BlockRange heights);
  void read_headers(const RangeSet& heights, KnownHeaders& known);

 private:
  [[nodiscard]] StateReader& endpoints(BlockNumber needed_for) const;
  void keep(std::span<const StateQuery> calls, std::span<const Hash32> digests,
            const StateReader::Answers& answers);

  pg::Session& session_;
  ChainId chain_id_;
  StateReader* state_;
  std::stop_token stop_;
};

}  // namespace ethidx::projection
