#include "progress.hpp"

#include "ethidx/projection/tokens.hpp"
#include "tables.hpp"
#include "tokens/shared_tokens.hpp"
#include "undo.hpp"

namespace ethidx::projection {
namespace {

constexpr std::string_view aptos_cursor = R"(
    CASE WHEN handle_field IS NULL THEN applied
         ELSE greatest(first_sequence_number - 1,
                       (SELECT sequence_number FROM aptos_events e
                        WHERE account_address = handle_address AND creation_number = handle_creation_number
                          AND e.chain_id = p.chain_id AND version <= applied
                        ORDER BY version DESC, sequence_number DESC LIMIT 1),
                       -- Its last event may have been removed since.
                       (SELECT seqno FROM cursors WHERE projection = p.name AND stream_id = s.id
                          AND NOT isempty(removed_blocks(s.id, 'events')))) END,
    CASE WHEN handle_field IS NULL THEN 'version' ELSE 'sequence_number' END)";

/// `cursors` and the announcements are about the state that readers see.
void show_cursor(pg::Connection& db, const std::string& name, ChainId chain_id, BlockRange changed) {
  db.query(fmt::format(R"(INSERT INTO cursors SELECT p.name, s.id, {}
                          FROM projections p JOIN streams s ON s.id = ANY (stream_ids) WHERE p.name = $1
                          ON CONFLICT (projection, stream_id) DO UPDATE SET seqno = excluded.seqno)",
                       family_of(chain_id).has_logs ? "applied, 'block'" : aptos_cursor),
           name);
  if (changed.empty()) return;
  db.query(R"(SELECT pg_notify('ethidx', json_build_object('schema', current_schema, 'chain_id', $1::bigint,
                'kind', 'projected', 'name', $2::text, 'from_block', $3::bigint, 'to_block', $4::bigint)::text))",
           chain_id, name, changed.from, changed.to);
}

}  // namespace

void restart_in_staging(pg::Connection& db, const std::string& name) {
  forget_undo(db, name, max_block);
  db.query(
      "UPDATE projections SET ready_at = coalesce(ready_at, applied), undo_floor = -1, periods_closed = "
      "false WHERE name = $1",
      name);
  consumer::restart_cursor(db, key_of(name));
}

void publish(pg::Connection& db, const std::string& schema, const Definition& definition) {
  Tables(db, schema, definition.name).publish(definition.files);
  consumer::begin_epoch(db, key_of(definition.name));
  const pg::Result now = db.query(R"(UPDATE projections SET ready_at = NULL WHERE name = $1
                                        RETURNING (SELECT min(block) FROM unnest(first_blocks) AS block), applied)",
                                  definition.name);
  db.query("DELETE FROM cursors WHERE projection = $1", definition.name);
  const BlockNumber first = now.front().integer(0);
  show_cursor(db, definition.name, definition.chain_id, {first, std::max(first, now.front().integer(1))});
  if (const TokenStandard* const standard = token_standard(definition.source))
    show_each_token_once(db, *standard, definition.chain_id);
}

void record_progress(pg::Connection& db, const std::string& name, BlockNumber applied, BlockNumber undo_floor,
                     BlockRange changed, bool closes_periods) {
  consumer::move_cursor(db, key_of(name), applied);
  const pg::Result now = db.query(
      R"(UPDATE projections SET undo_floor = greatest(undo_floor, $2), periods_closed = $3 WHERE name = $1
                                     RETURNING chain_id, ready_at IS NULL)",
      name, undo_floor, closes_periods);
  if (now.front().boolean(1)) show_cursor(db, name, now.front().integer(0), changed);
}

}  // namespace ethidx::projection
