#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ethidx/base/bytes.hpp"

namespace ethidx {

/// A row of `declarations`.
struct DeclarationRecord {
  std::string origin;  ///< abi, explorer, library, import or signature.
  std::string
      source;  ///< The ABI's or the verified contract's name, or the library's protocol; otherwise empty.
  std::string declaration;
  std::string signature;
  std::string name;
  Hash32 topic{};
  bool anonymous = false;
  std::string parameters_json;
};

/// What is stored about a topic.
struct StoredSignature {
  Hash32 topic{};
  std::optional<std::string> signature;   ///< Empty if a recent look-up found none.
  std::vector<std::string> declarations;  ///< Imported ones, in the order given.
};

/// Keeps what decoding has learned, for every thread and process.
class SignatureStore {
 public:
  virtual ~SignatureStore() = default;

  /// Stores those that are new.
  virtual std::vector<int32_t> declaration_ids(const std::vector<DeclarationRecord>& records) = 0;
  /// Leaves out the topics that are worth a look-up.
  virtual std::vector<StoredSignature> find(const std::vector<Hash32>& topics) = 0;
  virtual void remember_lookups(const std::vector<StoredSignature>& answers) = 0;
  /// Returns those that no other process is looking up.
  virtual std::vector<Hash32> begin_lookups(const std::vector<Hash32>& topics) = 0;
  virtual void end_lookups(const std::vector<Hash32>& topics) = 0;
};

}  // namespace ethidx
