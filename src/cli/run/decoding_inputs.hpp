#pragma once

#include "config_names.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/store/catalog/abis.hpp"

namespace ethidx::cli {

/// Throws UsageError if one of their ABIs must not supersede a stored one. Call it before anything is stored.
void check_abis(pg::Session& session, const std::vector<const StreamRequest*>& requests);

/// A stream's request, with what only its chain and the database can tell.
struct StreamDecoding {
  const StreamRequest* request = nullptr;
  std::optional<int64_t> factory_id;
  BlockRange blocks;
  store::BlocksMode mode = store::BlocksMode::add;
};

/// A config file states all the blocks of its ABIs, so that an edit can narrow them. Flags add to earlier
/// runs'.
store::BlocksMode blocks_mode(const Settings& stream, const CommandLine& line);

/// Stores the ABIs, signatures and indexes that came with a chain's streams, from where every process reads
/// them.
void register_decoding(pg::Session& session, ChainId chain_id, const std::vector<StreamDecoding>& streams);

/// Stores the declarations, and returns the number of topics that gained something new.
int64_t import_declarations(pg::Session& session, const std::vector<abi::Declaration>& declarations);

}  // namespace ethidx::cli
