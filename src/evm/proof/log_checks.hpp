#pragma once

#include "fetch/headers.hpp"

namespace ethidx::evm {

/// Sorts a reply into chain order and drops exact repeats. Throws if a log is outside `blocks` or `filter`,
/// or if two contradict each other. Returns whether it came in order.
bool tidy_reply(const Node& node, std::vector<Log>& logs, BlockRange blocks, const Filter& filter);

/// The part of `logs`, which are in chain order, that lies in `blocks`.
std::span<const Log> logs_within(std::span<const Log> logs, BlockRange blocks);

void keep_matching(std::vector<Log>& logs, const Filter& filter);
void move_into(std::vector<Log>& all, std::vector<Log> more);
void sort_by_key(std::vector<Log>& logs);

/// Throws unless the log is of the block that `header` is of.
void require_same_block(const Node& node, const Header& header, const Log& log);
/// The header of the log's block. Throws if `headers` has none, or that of another fork.
const Header& header_of(const Node& node, const Headers& headers, const Log& log);

/// Gives each log its block's time, fetching the headers that `headers` lacks where the logs carry none.
void date_logs(const Node& node, std::vector<Log>& logs, Headers& headers);

}  // namespace ethidx::evm
