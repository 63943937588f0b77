#pragma once

#include <memory>
#include <set>

#include "ethidx/abi/lookalike.hpp"
#include "ethidx/model/decoding.hpp"
#include "ethidx/model/log.hpp"
#include "ethidx/model/signature_store.hpp"

namespace ethidx::abi {

/// A user's ABI, with the contracts that it applies to.
struct Abi {
  std::string name;
  std::vector<Declaration> events;
  std::set<Address> addresses;  ///< Empty for every contract, which leaves its anonymous events out.
  RangeSet blocks;              ///< Those of its streams, where it comes before other ABIs.
  std::vector<Declaration> former_events;  ///< Those that only older versions of the file had.
  std::vector<Declaration> functions;
};

/// An explorer's ABI of one contract, or of an implementation that the contract had as a proxy.
struct VerifiedAbi {
  std::string name;
  std::vector<Declaration> events;
  Address address{};
  LogSpan span;
  BlockNumber known_from = 0;  ///< Before that block, the proxy may have had another implementation.
};

DeclarationRecord record_of(const Declaration& declaration, std::string origin, std::string source);

/// Everything that may decode the logs of one chain. Any number of threads may use it.
class Catalog {
 public:
  /// `store` gives each declaration its id when it first decodes a log.
  explicit Catalog(SignatureStore& store);
  ~Catalog();
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  void add_library(const std::string& protocol, const Declaration& declaration,
                   std::span<const Lookalike> lookalikes = {});
  void add_signature(const StoredSignature& stored);
  /// Replaces the ABIs. Where nothing else chooses between two, the first is the guess.
  void set_abis(const std::vector<Abi>& abis, int64_t revision,
                const std::vector<VerifiedAbi>& verified = {});
  [[nodiscard]] int64_t abi_revision() const;

  /// Whether it has a signature for the log's topic that applies to the log's contract.
  [[nodiscard]] bool names(const LogBody& log) const;
  /// Whether an ABI or the library has a declaration that fits the log, be it only as a guess.
  [[nodiscard]] bool declares(const LogBody& log) const;

  /// Stores, in one commit, most of the declarations that `decode` would store one by one.
  void store_declarations_of(std::span<const Log> logs) const;
  /// Tries the user's ABIs, the verified ones, the library, imported declarations, anonymous events and then
  /// each layout of the signature.
  void decode(const LogBody& log, LogPlace place, DecodedLog& out) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ethidx::abi
