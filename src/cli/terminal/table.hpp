#pragma once

#include <map>
#include <string>
#include <vector>

#include "ethidx/model/verification.hpp"

namespace ethidx::cli {

using TableRow = std::vector<std::string>;

/// Prints the rows to stdout in aligned columns, indented.
void print_table(const std::vector<TableRow>& rows);

/// "receipts 97.5%, bloom 2.5%". A share that is not whole is never rounded to 100% or 0%.
std::string level_shares(const std::map<Verification, int64_t>& blocks_at);
/// The same for blocks that are proved by receipts, confirmed by a second endpoint, or neither.
std::string trust_shares(int64_t proved, int64_t confirmed, int64_t unconfirmed);

}  // namespace ethidx::cli
