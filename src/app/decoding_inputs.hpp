#pragma once

#include "ethidx/app/stream_request.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/store/database.hpp"

namespace ethidx::app {

/// Reads each stream's request. Throws UsageError if two different ABI files have one name.
std::vector<StreamRequest> read_stream_requests(const std::vector<Settings>& streams);

/// Throws UsageError if one of their ABIs must not supersede a stored one. Call it before anything is stored.
void check_abis(store::Session& session, const std::vector<const StreamRequest*>& requests);

/// Stores the ABIs, signatures and indexes that came with a request, from where every process reads them.
void register_decoding(store::Session& session, ChainId chain_id, const StreamRequest& request,
                       std::optional<int64_t> factory_id = std::nullopt);

/// Returns for how many topics they were news.
int64_t import_declarations(store::Session& session, const std::vector<abi::Declaration>& declarations);

}  // namespace ethidx::app
