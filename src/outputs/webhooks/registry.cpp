#include "registry.hpp"

#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/pg/locks.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/removal.hpp"

namespace ethidx::outputs {
namespace {

/// The block itself, or the one after those that were removed from there on.
BlockNumber first_kept(pg::Connection& db, StreamId stream_id, BlockNumber block) {
  const auto removed =
      store::removed_blocks(db, stream_id, TaskCode::events).first_within({block, max_block});
  return removed && removed->from == block ? removed->to + 1 : block;
}

}  // namespace

void register_webhook(pg::Connection& db, const Webhook& webhook, const std::optional<Hash32>& topic) {
  const WebhookSettings& settings = webhook.settings;
  std::vector<RunStream> streams = webhook.streams;
  const auto lacks_topic = [&](const RunStream& one) {
    return topic && !one.stream->filter.topics[0].empty() && !one.stream->filter.topics[0].contains(*topic);
  };
  if (!std::ranges::all_of(streams, lacks_topic)) std::erase_if(streams, lacks_topic);
  std::vector<StreamId> ids;
  std::vector<BlockNumber> firsts;
  std::vector<BlockNumber> lasts;
  BlockNumber start = max_block;
  for (const RunStream& one : streams) {
    ids.push_back(one.stream->id);
    firsts.push_back(consumer::first_block(db, one.stream->id, one.blocks.span().from));
    lasts.push_back(one.blocks.span().to);
    start = std::min(
        start, settings.start_expression.empty() ? first_kept(db, ids.back(), firsts.back()) : firsts.back());
  }

  if (!db.query("SELECT FROM webhooks WHERE name = $1 AND chain_id <> $2", settings.name, webhook.chain_id)
           .empty())
    consumer::remove_cursor(db, webhook_key(settings.name));
  db.query(R"(UPDATE webhooks w SET edit_block = applied,
                edit_change = (SELECT coalesce(max(id), 0) FROM changes WHERE chain_id = w.chain_id)
              WHERE name = $1 AND ((view, condition) <> ($2, $3) OR NOT stream_ids @> $4))",
           settings.name, settings.view, settings.condition, ids);
  db.query(R"(
      INSERT INTO webhooks AS old (kind, name, chain_id, stream_ids, first_blocks, last_blocks, view, condition, receiver,
                                   awaits_finality, start_expression, start_block, applied)
      VALUES ('webhook', $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, greatest($11::bigint, $12) - 1)
      ON CONFLICT (name) DO UPDATE SET
        stream_ids = $3, first_blocks = $4, last_blocks = $5, view = $6, condition = $7, receiver = $8, awaits_finality = $9,
        start_expression = $10, epoch = DEFAULT,
        applied = greatest(old.applied, CASE WHEN old.start_expression <> $10 THEN $11 - 1 END),
        start_block = greatest(old.start_block, CASE WHEN old.start_expression <> $10 THEN $11 END))",
           settings.name, webhook.chain_id, ids, firsts, lasts, settings.view, settings.condition,
           url_host(settings.url), settings.awaits_finality, settings.start_expression, webhook.start_block,
           start);
  // A rewrite or a removal that is under way has not seen this cursor, so it must end before anything is
  // read.
  store::lock_blocks(db, webhook.chain_id, {});
  store::lock_bookkeeping(db, webhook.chain_id);
}

BlockNumber first_sent_block(pg::Connection& db, const std::string& name) {
  return db
      .query(R"(SELECT greatest(start_block, least(edit_block + 1, (
                       SELECT min(from_block) FROM changes WHERE chain_id = w.chain_id AND id > edit_change
                         AND (kind = 'reorg' OR kind = 'repair' AND task IS NULL))))
                     FROM webhooks w WHERE name = $1)",
             name)
      .front()
      .integer(0);
}

void hold_rows_for(pg::Connection& db, const Webhook& webhook) {
  if (db.query("SELECT FROM webhooks WHERE name = $1", webhook.settings.name).empty())
    register_webhook(db, webhook, std::nullopt);
}

void remove_webhook(pg::Session& session, const std::string& name) {
  session.transaction([&](pg::Connection& db) {
    const pg::Result found = db.query(
        fmt::format("SELECT {} FROM webhooks WHERE name = $1", pg::is_lock_held("'webhook ' || name")),
        printable(name, SIZE_MAX));
    if (found.empty())
      throw UsageError("no webhook is named '{}'; `ethidx status` lists them", printable(name));
    if (found.front().boolean(0))
      throw UsageError("a run is sending for the webhook {}; take its section out first", name);
    consumer::remove_cursor(db, webhook_key(name));
  });
}

}  // namespace ethidx::outputs
