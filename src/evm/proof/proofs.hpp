#pragma once

#include "ethidx/model/verification.hpp"
#include "parse/block_data.hpp"
#include "quirks.hpp"

namespace ethidx::evm {

/// What a failed proof says of the endpoint.
enum class Failure {
  lie,             ///< An honest reply would have passed. It is refused as `wrong`.
  unexplained,     ///< The chain may have rules of its own: `unverifiable`.
  unknown_format,  ///< The reply has a type or a field that ethidx cannot hash: `unprovable`.
  incomplete,      ///< The reply lacks what the proof needs: `unprovable`.
};

inline Failure lie_if(bool rules_are_known) {
  return rules_are_known ? Failure::lie : Failure::unexplained;
}

/// `level` is the weakest that the fault rules out.
[[noreturn]] void fail_proof(Failure failure, const Header& header, Verification level,
                             std::string_view fault);

// Each check throws Refused through `fail_proof`.

void prove_header(const Chain& chain, const Header& header);
/// `logs` are all those of the block, in order.
void prove_by_bloom(const Chain& chain, const Header& header, std::span<const Log> logs);
void prove_by_receipts(const Chain& chain, const Header& header, const Receipts& receipts);

/// Those that the header was read with, once they reproduce its root where that is known to cover them.
const std::vector<Withdrawal>& proved_withdrawals(const Chain& chain, const Header& header);

/// Whether the header's bloom is exactly that of `logs`, which are all those of the block.
bool reproduce_bloom(const Chain& chain, const Header& header, std::span<const Log> logs);

/// Whether a proved header shows that no log of the block passes `query`.
bool rules_out(const Chain& chain, const Header& header, const BloomQuery& query);

/// The same for a header that has not been proved, whose bloom counts only if its hash matches.
bool surely_rules_out(const Chain& chain, const Header& header, const BloomQuery& query);

}  // namespace ethidx::evm
