#include "ethidx/query/counters.hpp"

namespace ethidx::query {

std::map<ChainId, Counters> read_counters(pg::Connection& db) {
  std::map<ChainId, Counters> counters;
  for (const pg::Row& row :
       db.query("SELECT chain_id, sum(blocks), sum(events) FROM system_metrics GROUP BY 1"))
    counters[row.integer(0)] = {row.integer(1), row.integer(2)};
  for (const pg::Row& row : db.query("SELECT chain_id, cause, sum(count) FROM failures GROUP BY 1, 2"))
    counters[row.integer(0)].failures[row.text(1)] = row.integer(2);
  for (const pg::Row& row : db.query("SELECT chain_id, kind, count(*) FROM changes GROUP BY 1, 2"))
    counters[row.integer(0)].changes[row.text(1)] = row.integer(2);
  return counters;
}

}  // namespace ethidx::query
