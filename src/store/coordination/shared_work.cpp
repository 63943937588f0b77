#include "ethidx/store/coordination/shared_work.hpp"

#include <boost/json.hpp>
#include "ethidx/base/process.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::store {

std::string database_identity(pg::Connection& db) {
  return db.query("SELECT id FROM database_identity").front().text(0);
}

void save_worker_report(pg::Connection& db, const std::string& process, ChainId chain_id,
                        const WorkerReport& own) {
  boost::json::array tasks;
  for (const Task& task : own.in_hand) {
    for (const std::string& stream : task.streams()) {
      tasks.push_back(boost::json::object{{"chain_id", task.chain_id},
                                          {"task", to_string(task.code)},
                                          {"from_block", task.blocks.from},
                                          {"to_block", task.blocks.to},
                                          {"stream", stream}});
    }
  }
  db.query(R"(INSERT INTO worker_processes (name, chain_id, threads, storing, in_hand, seen_at)
              SELECT $1, $2, $3, $4, $5, now() FROM set_config('synchronous_commit', 'off', true)
              ON CONFLICT (name, chain_id) DO UPDATE SET threads = $3, storing = $4, in_hand = $5, seen_at = now())",
           process, chain_id, own.threads, own.is_storing, boost::json::serialize(tasks));
}

void remove_worker_report(pg::Connection& db, const std::string& process, ChainId chain_id) {
  db.query(
      "DELETE FROM worker_processes WHERE chain_id = $2 AND (name = $1 OR seen_at < now() - interval '1 "
      "hour')",
      process, chain_id);
}

WorkerReport live_workers(pg::Connection& db, ChainId chain_id) {
  WorkerReport all;
  for (const pg::Row& row :
       db.query("SELECT threads, storing FROM live_worker_processes WHERE chain_id = $1", chain_id)) {
    all.threads += static_cast<int>(row.integer(0));
    all.is_storing |= row.boolean(1);
  }
  // A task may be passing through a process that does not serve its chain.
  for (const pg::Row& row : db.query(R"(
      SELECT DISTINCT task, stream, from_block, to_block FROM live_worker_processes,
        jsonb_to_recordset(in_hand) AS t (chain_id bigint, task text, stream text, from_block bigint, to_block bigint)
      WHERE t.chain_id = $1)",
                                     chain_id)) {
    all.in_hand.push_back(
        {parse_task_code(row.view(0)).value(), chain_id, row.text(1), {row.integer(2), row.integer(3)}});
  }
  return all;
}

ChainRecord chain_record(pg::Connection& db, ChainId chain_id) {
  const pg::Result found = db.query(R"(SELECT head_block, finalized_block,
                                          follower_is_alive(chains),
                                          EXISTS (SELECT FROM rpcs r JOIN live_worker_processes w USING (chain_id)
                                                  WHERE chain_id = $1 AND active AND only_on <> $2 AND threads > 0
                                                    AND only_on = regexp_replace(w.name, '-\d+$', ''))
                                   FROM chains WHERE chain_id = $1)",
                                    chain_id, host_name());
  const pg::Row& row = found.front();
  return {row.optional_integer(0).value_or(-1), row.optional_integer(1).value_or(-1), row.boolean(2),
          row.boolean(3)};
}

std::optional<Want> want_for(pg::Connection& db, const Task& task) {
  std::optional<Want> want;
  for (const pg::Row& row : db.query(R"(
      SELECT s.id, lower(part), upper(part) - 1, NOT isempty(s.wanted_transactions)
      FROM streams s LEFT JOIN stream_tasks t ON t.stream_id = s.id AND t.task = $3
                     LEFT JOIN LATERAL unnest(t.wanted) AS part ON true
      WHERE s.chain_id = $1 AND s.name = $2 AND NOT (s.retired AND $4))",
                                     task.chain_id, task.stream, to_string(task.code), task.is_foreign)) {
    if (!want) want = {row.integer(0), {}, row.boolean(3)};
    if (!row.is_null(1)) want->blocks.add(BlockRange{row.integer(1), row.integer(2)});
  }
  return want;
}

std::vector<AgedDeath> deaths_within(pg::Connection& db, const Stream& stream, TaskCode task,
                                     BlockRange blocks) {
  std::vector<AgedDeath> deaths;
  for (const pg::Row& row : db.query(R"(
      SELECT from_block, to_block, attempts, error, extract(epoch FROM clock_timestamp() - created_at)
      FROM dead_tasks WHERE stream_id = $1 AND task = $2 AND to_block >= $3 AND from_block <= $4)",
                                     stream.id, to_string(task), blocks.from, blocks.to)) {
    const Task failed{task,
                      stream.chain_id,
                      stream.name,
                      {row.integer(0), row.integer(1)},
                      static_cast<int>(row.integer(2))};
    deaths.push_back({{failed, row.text(3), true}, from_seconds(row.optional_real(4).value())});
  }
  return deaths;
}

}  // namespace ethidx::store
