#include "ethidx/query/chain_details.hpp"

namespace ethidx::query {

ChainDetails read_details(pg::Connection& db, ChainId chain_id) {
  ChainDetails details;
  for (const pg::Row& row : db.query(R"(
      SELECT name, task, from_block, to_block, attempts, error, to_json(t.created_at) #>> '{}'
      FROM dead_tasks t JOIN streams ON streams.id = stream_id WHERE t.chain_id = $1 ORDER BY name, from_block)",
                                     chain_id)) {
    details.dead_tasks.push_back({row.text(0),
                                  row.text(1),
                                  {row.integer(2), row.integer(3)},
                                  row.integer(4),
                                  row.text(5),
                                  row.text(6)});
  }
  for (const pg::Row& row : db.query(
           "SELECT name, threads FROM live_worker_processes WHERE chain_id = $1 ORDER BY name", chain_id))
    details.worker_processes.push_back({row.text(0), row.integer(1)});
  for (const pg::Row& row : db.query(R"(
      SELECT id, (SELECT count(*) FROM factory_children c WHERE c.factory_id = streams.factory_id)
      FROM streams WHERE chain_id = $1 AND factory_id IS NOT NULL)",
                                     chain_id))
    details.children[row.integer(0)] = row.integer(1);
  return details;
}

}  // namespace ethidx::query
