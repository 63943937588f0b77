#pragma once

#include "parse/block_data.hpp"

namespace ethidx::evm {

// Each check throws Refused as those of proofs.hpp do.

/// That each transaction hashes to its hash, and that they reproduce the transactions root. A block that
/// ends in a state sync has no root to reproduce, and needs `prove_outcomes`.
void prove_body(const Chain& chain, const Header& header);

/// That the receipts are those of the header's root, in the order of its transactions, and that each one's
/// gas is what the root says.
void prove_outcomes(const Chain& chain, const Header& header, const Receipts& receipts);

}  // namespace ethidx::evm
