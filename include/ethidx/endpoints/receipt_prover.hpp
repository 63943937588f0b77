#pragma once

#include "ethidx/endpoints/quorum.hpp"

namespace ethidx::endpoints {

/// What one thread needs to put further questions to the pool.
struct Inquiry {
  pool::Pool& pool;
  const Quorum& quorum;
  ChainSource& source;
  std::stop_token stop;
};

/// Blocks whose rows receipts have proved, under headers that no other endpoint contradicts.
struct Proofs {
  Fetched fetched;
  std::map<BlockNumber, RpcId> provers;
  /// Those whose receipts failed the proof, though earlier blocks pass it.
  std::map<RpcId, BlockNumber> mismatches;
  /// Final blocks whose bloom has logs, and of which that endpoint has neither logs nor receipts.
  std::map<BlockNumber, RpcId> lost;
  bool is_unprovable =
      false;  ///< Some endpoint gave receipts that prove nothing, through no fault of its own.
};

/// Proves as many of `blocks` as the pool can, for the filter and the task of `request`. Other endpoints are
/// preferred to the `interested` ones. If no other can, `liar` is asked, even from its quarantine.
Proofs prove_blocks(const Inquiry& inquiry, FetchRequest request, RangeSet blocks,
                    std::vector<RpcId> interested, std::optional<RpcId> liar = std::nullopt);

/// Tells the pool what a refused fetch means for the endpoint. If a proof has failed, it first tries earlier
/// blocks, to learn whether this chain can be proved at all, and returns true if it can.
bool judge_fetch(const Inquiry& inquiry, pool::Contact& contact, const FetchRequest& request,
                 const Refusal& refusal);

}  // namespace ethidx::endpoints
