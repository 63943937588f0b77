#pragma once

#include "headers.hpp"

namespace ethidx::evm {

// An endpoint that lacks blocks, or only their logs, often answers with an empty list. So it is asked for the
// logs of a witness: a block whose bloom says that it has some.

/// All the block's logs, or nothing if the endpoint will not list them. Throws Refused if it lacks them.
std::optional<std::vector<Log>> witness_logs(const Node& node, const Header& witness);

/// Throws Refused unless the endpoint holds the logs at both ends of `blocks`, where `found` does not show
/// that. Returns a log that it met on the way.
std::optional<Log> require_history(const Node& node, BlockRange blocks, const Filter& filter,
                                   std::span<const Log> found, Headers& headers);

/// Throws Refused if a search of `blocks` for the contract and topics of `known` does not find it.
void require_working_search(const Node& node, BlockRange blocks, const Log& known);

}  // namespace ethidx::evm
