#pragma once

#include <memory>
#include <shared_mutex>

#include "ethidx/abi/catalog.hpp"

namespace ethidx::derive {

/// The selector of a call, if its input could be the encoding of any function's arguments.
std::optional<Selector> selector_in(ByteView input);
Selector selector_of(const abi::Declaration& function);

/// An explorer's ABI, for the calls to one contract in some blocks.
struct VerifiedFunctions {
  Address contract{};
  BlockRange blocks;
  std::shared_ptr<const std::vector<abi::Declaration>> functions;
};

/// Everything that may decode the calls of one chain. Any number of threads may use it.
class FunctionCatalog {
 public:
  void add_library(const std::vector<abi::Declaration>& functions);
  /// What 4byte has for the selector.
  void add_signatures(const Selector& selector, const std::vector<abi::Declaration>& functions);
  /// Of the user's, the first comes first.
  void set_abis(const std::vector<abi::Abi>& abis, const std::vector<VerifiedFunctions>& verified);

  /// Whether the library or 4byte has given a signature for it.
  [[nodiscard]] bool has_signature(const Selector& selector) const;

  /// Tries the user's ABIs of that contract, its verified ones, the user's other ABIs, the library and then
  /// 4byte. Selectors collide, so a function counts only if the input is exactly its encoding, and one from
  /// 4byte only if no other's is.
  [[nodiscard]] DecodedCall decode(const CallData& call) const;

 private:
  struct Function {
    explicit Function(const abi::Declaration& given);

    abi::Declaration declaration;
    std::vector<std::string> keys;
  };
  using Functions = std::multimap<Selector, Function>;
  struct Scoped {
    RangeSet blocks;
    std::shared_ptr<const Functions> functions;
  };

  static std::shared_ptr<const Functions> by_selector(const std::vector<abi::Declaration>& functions);
  /// Returns how many of them fit, up to `most`. `out` has the first.
  static int try_each(const Functions& functions, const Selector& selector, ByteView input, int most,
                      DecodedCall& out);

  mutable std::shared_mutex mutex_;
  std::multimap<Address, Scoped> by_contract_;  ///< Each contract's in the order in which they are tried.
  std::vector<std::shared_ptr<const Functions>> users_;
  std::shared_ptr<const Functions> library_ = by_selector({});
  Functions signatures_;
};

}  // namespace ethidx::derive
