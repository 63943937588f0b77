#pragma once

#include "block_data.hpp"
#include "ethidx/model/verification.hpp"

namespace ethidx::evm {

/// `level` is the weakest that the fault rules out.
[[noreturn]] void fail_proof(bool is_wrong, const Header& header, Verification level, std::string_view fault);

// Each check throws Refused: as `wrong` where ethidx knows the chain's rules, else as `unverifiable`.

void prove_header(const Chain& chain, const Header& header);
/// `logs` are all those of the block, in order.
void prove_by_bloom(const Chain& chain, const Header& header, std::span<const Log> logs);
void prove_by_receipts(const Chain& chain, const Header& header, const Receipts& receipts);

/// The made-up transaction under which Polygon files the block's state-sync logs, if it can have any that no
/// bloom or root covers.
std::optional<Hash32> state_sync_transaction(const Chain& chain, const BlockRef& block);

/// Whether a proved header shows that no log of the block passes `query`.
bool rules_out(const Chain& chain, const Header& header, const BloomQuery& query);

}  // namespace ethidx::evm
