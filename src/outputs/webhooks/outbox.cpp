#include "outbox.hpp"

namespace ethidx::outputs {
namespace {

// The statements take $1 the webhook, $2 its chain, and $3 and $4 the blocks. `e` is a row of `events`.

constexpr std::string_view digest_of_log =
    "md5((e.block_hash, e.transaction_hash, e.contract_address, e.event_signature, e.topic_1, e.topic_2, "
    "e.topic_3, e.data)::text)::uuid";

std::string is_same_place(std::string_view one, std::string_view other) {
  return fmt::format(
      "({0}.block_number, {0}.transaction_index, {0}.log_index) = ({1}.block_number, {1}.transaction_index, "
      "{1}.log_index)",
      one, other);
}

}  // namespace

// The condition is on lines of its own, since it may end with a comment.
void Outbox::add_rows(const query::Relation& view, BlockRange blocks) {
  db_.query(fmt::format(R"(
      WITH fresh AS MATERIALIZED (
        SELECT v.block_number, v.transaction_index, v.log_index, gen_random_uuid() AS message_id,
               (SELECT {0} FROM events e WHERE e.chain_id = $2 AND {1}) AS digest,
               json_build_object('type', 'event.added', 'timestamp', v.block_timestamp, 'view', $5::text, 'data', {2}) AS body
        FROM (SELECT * FROM {3} WHERE chain_id = $2 AND block_number BETWEEN $3 AND $4 AND (
                {4}
              )) AS v
        WHERE NOT EXISTS (SELECT FROM webhook_events sent WHERE webhook = $1 AND sent.block_number BETWEEN $3 AND $4 AND {5})),
      noted AS (INSERT INTO webhook_events SELECT $1, block_number, transaction_index, log_index, message_id, digest FROM fresh)
      INSERT INTO webhook_outbox (webhook, message_id, body)
      SELECT $1, message_id, body FROM fresh ORDER BY block_number, transaction_index, log_index)",
                        digest_of_log, is_same_place("e", "v"), query::json_object(view.columns, "v"),
                        view.quoted(), webhook_.settings.condition, is_same_place("sent", "v")),
            webhook_.settings.name, webhook_.chain_id, blocks.from, blocks.to, view.name);
}

void Outbox::add_retractions(BlockRange blocks) {
  db_.query(fmt::format(R"(
      WITH gone AS (
        DELETE FROM webhook_events sent WHERE webhook = $1 AND block_number BETWEEN $3 AND $4
          AND digest IS DISTINCT FROM (SELECT {} FROM events e WHERE e.chain_id = $2 AND {}) RETURNING *)
      INSERT INTO webhook_outbox (webhook, message_id, body)
      SELECT $1, gen_random_uuid(), json_build_object('type', 'event.retracted', 'timestamp', now(), 'data', json_build_object(
               'id', 'msg_' || message_id, 'chain_id', $2::bigint, 'block_number', block_number,
               'transaction_index', transaction_index, 'log_index', log_index))
      FROM gone ORDER BY block_number DESC, transaction_index DESC, log_index DESC)",
                        digest_of_log, is_same_place("e", "sent")),
            webhook_.settings.name, webhook_.chain_id, blocks.from, blocks.to);
}

std::vector<Message> Outbox::first_messages() const {
  std::vector<Message> messages;
  for (const pg::Row& row : db_.query("SELECT position, 'msg_' || message_id, body FROM webhook_outbox WHERE "
                                      "webhook = $1 ORDER BY 1 LIMIT 100",
                                      webhook_.settings.name))
    messages.push_back({row.integer(0), row.text(1), row.text(2)});
  return messages;
}

// If PostgreSQL crashes before this is on the disk, the last messages are only sent again.
void Outbox::note_accepted(const Message& message) {
  db_.prepared(R"(WITH done AS (DELETE FROM webhook_outbox WHERE webhook = $1 AND position = $2 RETURNING 1)
                  UPDATE webhooks SET delivered = delivered + 1, delivered_at = now(), failing_since = NULL, error = NULL
                  FROM done, set_config('synchronous_commit', 'off', true) WHERE name = $1)",
               webhook_.settings.name, message.position);
}

void Outbox::note_refused() {
  db_.query("UPDATE webhooks SET failing_since = now() WHERE name = $1 AND failing_since IS NULL",
            webhook_.settings.name);
}

}  // namespace ethidx::outputs
