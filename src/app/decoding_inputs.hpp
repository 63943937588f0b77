#pragma once

#include "ethidx/app/command_line.hpp"
#include "ethidx/app/stream_request.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/store/catalog/abis.hpp"

namespace ethidx::app {

/// Reads each stream's request. Throws UsageError if two different ABI files have one name.
std::vector<StreamRequest> read_stream_requests(const std::vector<Settings>& streams);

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

/// Returns for how many topics they were news.
int64_t import_declarations(pg::Session& session, const std::vector<abi::Declaration>& declarations);

}  // namespace ethidx::app
