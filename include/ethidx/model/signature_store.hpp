#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ethidx/base/bytes.hpp"

namespace ethidx {

/// A row of `declarations`.
struct DeclarationRecord {
  std::string origin;  ///< abi, library, import or signature.
  std::string source;  ///< The ABI's name or the library's protocol; otherwise empty.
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

  /// Stores the declaration if it is new.
  virtual int32_t declaration_id(const DeclarationRecord& record) = 0;
  /// Leaves out the topics that are worth a look-up.
  virtual std::vector<StoredSignature> find(const std::vector<Hash32>& topics) = 0;
  virtual void remember_lookup(const StoredSignature& answer) = 0;
  /// False while another process is looking the topic up.
  virtual bool begin_lookup(const Hash32& topic) = 0;
  virtual void end_lookup(const Hash32& topic) = 0;
};

}  // namespace ethidx
