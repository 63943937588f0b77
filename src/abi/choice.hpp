#pragma once

#include <atomic>
#include <list>
#include <map>
#include <unordered_map>

#include "ethidx/abi/catalog.hpp"
#include "ethidx/abi/infer.hpp"
#include "ethidx/base/guarded.hpp"

// Chooses among the declarations that may decode a log, and says how certain that is.
namespace ethidx::abi {

/// Where an ABI applies.
struct Scope {
  std::set<Address> addresses;
  RangeSet blocks;
};

struct Candidate {
  Candidate(Declaration event, std::string kind, std::string name,
            std::shared_ptr<const Scope> where = nullptr, bool former = false)
      : declaration(std::move(event)),
        origin(std::move(kind)),
        source(std::move(name)),
        scope(std::move(where)),
        is_former(former) {}

  [[nodiscard]] bool applies_to(const LogBody& log) const {
    return !scope || scope->addresses.empty() || scope->addresses.contains(log.address);
  }

  Declaration declaration;
  std::string origin;
  std::string source;
  std::shared_ptr<const Scope> scope;  ///< Only an ABI's has one.
  bool is_former = false;
  LogSpan span;                ///< Narrower for an implementation of a proxy.
  BlockNumber known_from = 0;  ///< As in VerifiedAbi.
  mutable std::atomic<int32_t> id = 0;
};

using Candidates = std::list<Candidate>;

/// What may decode the logs of one topic.
struct Topic {
  /// Nothing if no source names the topic for the log's contract.
  [[nodiscard]] const Declaration* signature_for(const LogBody& log) const;
  [[nodiscard]] const Candidates& verified_for(const LogBody& log) const;

  Candidates from_abis;
  std::unordered_map<Address, Candidates, BytesHash> verified;  ///< From explorers, by contract.
  Candidates from_library;
  std::vector<Lookalike> lookalikes;
  Candidates imported;
  std::optional<Declaration> signature;
  mutable Guarded<std::map<Layout, Candidate>> layouts;
};

struct Choice {
  const Candidate* candidate = nullptr;
  Decoding decoding = Decoding::none;
};

/// Also leaves the parameters in `params`. `topic` is null if nothing is known of the log's.
Choice choose(const Topic* topic, const Topic& anonymous, const LogBody& log, LogPlace place, Params& params);

}  // namespace ethidx::abi
