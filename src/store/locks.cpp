#include "ethidx/store/locks.hpp"

namespace ethidx::store {
namespace {

void lock(Connection& db, std::string_view function, std::string_view subject, ChainId chain_id) {
  db.query(fmt::format("SELECT {}({})", function, advisory_key("$1")),
           fmt::format("{} {}", subject, chain_id));
}

}  // namespace

std::string advisory_key(std::string_view name) {
  return fmt::format("hashtextextended(current_schema || ' ethidx ' || {}, 0)", name);
}

void lock_chain_alone(Connection& db, ChainId chain_id) {
  lock(db, "pg_advisory_xact_lock", "chain", chain_id);
}

// Ranges are taken in ascending order, so writers cannot wait for each other in a ring. ON CONFLICT settles a
// tie without a deadlock, and the row that it waited for is always deleted by then. Others see our own row
// until we commit, although it is deleted too.
void lock_blocks(Connection& db, ChainId chain_id, const RangeSet& blocks) {
  lock(db, "pg_advisory_xact_lock_shared", "chain", chain_id);
  for (const BlockRange range : blocks.ranges()) {
    const Result held =
        db.query(R"(INSERT INTO range_locks VALUES (int8range($1, $1, '[]'), int8range($2, $3, '[]'))
                                    ON CONFLICT DO NOTHING RETURNING ctid)",
                 chain_id, range.from, range.to);
    if (held.empty())
      throw Error("range_locks holds a row that ethidx did not leave there; empty that table");
    db.query("DELETE FROM range_locks WHERE ctid = $1", held.front().view(0));
  }
}

void lock_bookkeeping(Connection& db, ChainId chain_id) {
  lock(db, "pg_advisory_xact_lock", "bookkeeping", chain_id);
}

}  // namespace ethidx::store
