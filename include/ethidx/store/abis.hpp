#pragma once

#include <set>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/signature_store.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// Files of different contracts often share a name such as abi.json, and one must not undo the other. Throws
/// UsageError if it would.
void require_same_subject(Connection& db, const std::string& name,
                          const std::vector<DeclarationRecord>& events, const std::set<Address>& addresses);

/// Stores an ABI in place of the older of its name, and applies it to `addresses`, or with none to the whole
/// chain. Rows that this may decode differently go on the backlog.
void register_abi(Connection& db, const std::string& name, const std::vector<DeclarationRecord>& events,
                  ChainId chain_id, const std::set<Address>& addresses,
                  std::optional<int64_t> factory_id = std::nullopt);

struct StoredAbi {
  std::string name;
  std::vector<std::string> declarations;
  std::set<Address> addresses;  ///< Empty if it applies to every contract.
};

/// Those that name addresses come first, and then the newest.
std::vector<StoredAbi> load_abis(Connection& db, ChainId chain_id);
int64_t abi_revision(Connection& db);

}  // namespace ethidx::store
