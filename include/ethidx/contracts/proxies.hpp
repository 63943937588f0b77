#pragma once

#include <map>
#include <set>

#include "ethidx/model/chain_state.hpp"

namespace ethidx::contracts {

enum class ProxyKind { eip1967, beacon, eip1822, zeppelin, safe, diamond, eip1167, eip7702 };

/// A contract may be of several kinds at once, as a clone of a proxy is. With none, it is no proxy.
using ProxyKinds = std::set<ProxyKind>;

/// With spaces between them, as they are stored.
std::string to_string(const ProxyKinds& kinds);
ProxyKinds parse_proxy_kinds(std::string_view text);

/// Reads from the chain where a proxy sends its calls. It throws Unanswered, and serves one thread at a time.
class ProxyReader {
 public:
  ProxyReader(StateReader& state, std::stop_token stop) : state_(state), stop_(std::move(stop)) {}

  /// What the contract is today. Nothing if it has no code.
  std::optional<ProxyKinds> kinds_of(const Address& contract, BlockNumber head);

  /// With the targets of those that are clones themselves.
  std::set<Address> implementations_of(const Address& contract, const ProxyKinds& kinds, const StateAt& at);

 private:
  std::map<ProxyKind, std::vector<Address>> read_kinds(const Address& contract, const ProxyKinds& kinds,
                                                       const StateAt& at);
  std::optional<Address> clone_target_of(const Address& contract, BlockNumber block);
  StateAnswer read_one(const StateQuery& query) { return state_.read({&query, 1}, stop_).front(); }

  StateReader& state_;
  std::stop_token stop_;
  std::map<Address, std::optional<Address>> clone_targets_;
};

}  // namespace ethidx::contracts
