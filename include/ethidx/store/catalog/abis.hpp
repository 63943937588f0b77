#pragma once

#include <set>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/signature_store.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// For a change of ABIs: takes the chain's lock alone, and returns the blocks to decode again. Each write has
/// then either committed, and is among them, or will see the new revision and put itself on the backlog.
BlockRange lock_stored_blocks(pg::Connection& db, ChainId chain_id);

std::vector<int32_t> store_declarations(pg::Connection& db, const std::vector<DeclarationRecord>& events);

/// Files of different contracts often share a name such as abi.json, and one must not undo the other. Throws
/// UsageError if it would.
void require_same_subject(pg::Connection& db, const std::string& name,
                          const std::vector<DeclarationRecord>& events, const std::set<Address>& addresses);

/// Stores an ABI in place of the older of its name, and applies it to `addresses`, or with none to the whole
/// chain. The older one's events that it lacks are kept. Rows that this may decode differently go on the
/// backlog.
void register_abi(pg::Connection& db, const std::string& name, const std::vector<DeclarationRecord>& events,
                  ChainId chain_id, const std::set<Address>& addresses,
                  std::optional<int64_t> factory_id = std::nullopt);

/// How a stream's blocks join those that earlier runs gave its ABI.
enum class BlocksMode {
  add,
  replace,
  if_none,  ///< They count only for an ABI that has none yet.
};

/// One stream's use of a registered ABI.
struct AbiUse {
  std::string name;
  std::set<Address> addresses;
  std::optional<int64_t> factory_id;
  BlockRange blocks;
  BlocksMode mode = BlocksMode::add;
};

/// Stores where each ABI comes first, from all of a run's uses on one chain. Rows that this may decode
/// differently go on the backlog.
void assign_abi_blocks(pg::Connection& db, ChainId chain_id, const std::vector<AbiUse>& uses);

struct StoredAbi {
  std::string name;
  std::vector<std::string> declarations;
  std::set<Address> addresses;  ///< Empty if it applies to every contract.
  RangeSet blocks;
  std::vector<std::string> former_declarations;
  std::vector<std::string> functions;
};

/// The newest first. An ABI comes once for each group of contracts that have the same blocks.
std::vector<StoredAbi> load_abis(pg::Connection& db, ChainId chain_id);
int64_t abi_revision(pg::Connection& db);

}  // namespace ethidx::store
