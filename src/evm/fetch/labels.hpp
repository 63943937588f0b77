#pragma once

#include "headers.hpp"

namespace ethidx::evm {

// A log's two indexes are its key, and no root covers them. These functions give it the same key whichever
// call served it: the transaction's position in the header, and a log index that counts through the block
// unless both the endpoint's searches and its receipts count otherwise.

/// Renumbers the logs of a block's receipts, which are in the order given, if the endpoint's search counts
/// through the block and they do not. It asks the endpoint the first time that this matters.
void renumber_receipt_logs(const Node& node, const Header& header, std::span<Log> logs);

/// Notes whether logs from a search, in chain order, show that its log indexes restart.
void note_search_numbering(const Node& node, std::span<const Log> logs);

/// If the endpoint's searches restart their log indexes, replaces what a search for `filter` found with the
/// same logs from receipts.
void renumber_found_logs(const Node& node, std::vector<Log>& logs, const Filter& filter, Headers& headers);

/// Corrects the transaction index of each log whose header is in hand. Once one has needed that, it fetches
/// the other headers too. Throws if a log's transaction is not in its block, where that cannot be.
void place_in_transactions(const Node& node, std::vector<Log>& logs, Headers& headers,
                           bool reads_every_header);

}  // namespace ethidx::evm
