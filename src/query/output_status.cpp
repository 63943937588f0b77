#include "ethidx/query/output_status.hpp"

#include "ethidx/pg/locks.hpp"

namespace ethidx::query {
namespace {

constexpr std::string_view webhooks_sql = R"(
SELECT w.chain_id, w.name, view, receiver, CASE WHEN {} THEN state ELSE 'stopped' END,
       CASE state WHEN 'failing' THEN w.error WHEN 'blocked' THEN obstacle WHEN 'waiting' THEN lack END,
       w.applied, greatest(due - w.applied, 0), greatest(goal_block - due, 0), pending, delivered,
       to_json(delivered_at) #>> '{{}}', to_json(failing_since) #>> '{{}}'
FROM webhooks w JOIN chains USING (chain_id) JOIN consumer_obstacles g ON (g.kind, g.name) = (w.kind, w.name),
LATERAL (SELECT count(*) AS pending FROM webhook_outbox WHERE webhook = w.name) AS p,
LATERAL (SELECT least(coalesce(goal_block, -1), CASE WHEN awaits_finality THEN final_block(chains) END) AS due) AS d,
LATERAL (SELECT CASE WHEN w.error IS NOT NULL THEN 'failing'
                     WHEN pending > 0 OR rewind_from IS NOT NULL OR w.applied < least(due, reach_block) THEN 'sending'
                     WHEN w.applied >= due THEN 'current'
                     WHEN obstacle IS NOT NULL THEN 'blocked'
                     ELSE 'waiting' END AS state) AS s
WHERE $1::bigint IS NULL OR w.chain_id = $1 ORDER BY w.name)";

}  // namespace

std::vector<WebhookStatus> read_webhooks(pg::Connection& db, std::optional<ChainId> chain) {
  std::vector<WebhookStatus> webhooks;
  // The query takes longer to plan than all the rest of the status.
  if (db.query("SELECT FROM webhooks LIMIT 1").empty()) return webhooks;
  for (const pg::Row& row :
       db.query(fmt::format(webhooks_sql, pg::is_lock_held("'webhook ' || w.name")), chain)) {
    webhooks.push_back({row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4),
                        row.optional_text(5), row.integer(6), row.integer(7), row.integer(8), row.integer(9),
                        row.integer(10), row.optional_text(11), row.optional_text(12)});
  }
  return webhooks;
}

std::map<ChainId, OutputStatus> read_outputs(pg::Connection& db, std::optional<ChainId> chain) {
  std::map<ChainId, OutputStatus> outputs;
  for (const WebhookStatus& webhook : read_webhooks(db, chain))
    outputs[webhook.chain_id].webhooks.push_back(webhook);
  for (const pg::Row& row : db.query(R"(
      SELECT chain_id, folder, (SELECT max(upper(blocks)) - 1 FROM archived_ranges r WHERE r.chain_id = a.chain_id), error,
             to_json(checked_at) #>> '{}' FROM archives a)"))
    outputs[row.integer(0)].archive = {row.text(1), row.optional_integer(2), row.optional_text(3),
                                       row.optional_text(4)};
  for (const pg::Row& row : db.query(R"(
      SELECT chain_id, name, task, lower(part), upper(part) - 1
      FROM removed_ranges JOIN streams ON id = stream_id, unnest(blocks) AS part ORDER BY 1, 2, 3)")) {
    std::vector<RemovedBlocks>& removed = outputs[row.integer(0)].removed;
    if (removed.empty() || removed.back().stream != row.view(1) || removed.back().task != row.view(2))
      removed.push_back({row.text(1), row.text(2)});
    removed.back().blocks.add(BlockRange{row.integer(3), row.integer(4)});
  }
  return outputs;
}

}  // namespace ethidx::query
