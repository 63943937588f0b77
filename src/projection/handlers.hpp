#pragma once

#include "readers/event_reader.hpp"
#include "tables.hpp"

namespace ethidx::projection {

// A projection's handlers as temporary functions of one connection, which read a temporary table of calls.
// Each of these needs a transaction.

void install_handlers(pg::Connection& db, const EventReader& reader);

/// Throws UsageError for a wrong name or type in their SQL. The staging tables must exist.
void check_handlers(pg::Connection& db, const EventReader& reader, const Tables& tables);

/// Makes some of the batch's calls: those for single events in order, and then those for batches. If the SQL
/// rejects them, nothing is changed and the error is returned.
std::optional<std::string> try_calls(pg::Connection& db, const EventReader& reader, const Tables& tables,
                                     const Batch& batch, std::span<const Call> calls);

}  // namespace ethidx::projection
