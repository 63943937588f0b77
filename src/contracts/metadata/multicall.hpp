#pragma once

#include "ethidx/model/chain_state.hpp"

namespace ethidx::contracts {

struct PlainCall {
  Address contract{};
  Bytes input;
};

/// Makes many cheap calls at one block, a hundred in one where the chain has Multicall3. That contract is
/// then the caller, so it suits only functions that answer anyone alike. It serves one thread at a time.
class Multicall {
 public:
  Multicall(StateReader& state, std::stop_token stop) : state_(state), stop_(std::move(stop)) {}

  /// Nothing for a call that no endpoint answered. Throws Unanswered if that is true of all.
  std::vector<std::optional<StateAnswer>> call(std::span<const PlainCall> calls, const StateAt& at);

 private:
  bool is_deployed(const StateAt& at);
  void call_together(std::span<const PlainCall> calls, const StateAt& at,
                     std::span<std::optional<StateAnswer>> answers);

  StateReader& state_;
  std::stop_token stop_;
  std::optional<bool> is_deployed_now_;
};

}  // namespace ethidx::contracts
