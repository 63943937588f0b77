#include "shared_tokens.hpp"

#include "undo.hpp"

namespace ethidx::projection {
namespace {

// The tokens of chain $1 that a projection is to show and does not, or the reverse. A projection with a
// rewind to come may be counting events that a reorg has taken back.
std::string misplaced_tokens(const TokenStandard& standard) {
  return fmt::format(R"(
    SELECT token, projection FROM (
      SELECT token, projection, shown,
             1 = row_number() OVER (PARTITION BY token ORDER BY first_block, shown AND applied >= $2 DESC, is_stale,
                                                               events DESC, shown DESC, projection) AS is_best
      FROM {}_projection_tokens
      JOIN (SELECT name, applied,
                   EXISTS (SELECT FROM consumer_rewinds r
                                        WHERE (r.kind, r.name) = (own.kind, own.name) AND from_block <= applied) AS is_stale
          FROM projections own WHERE chain_id = $1) AS p ON name = projection) AS ranked
    WHERE shown <> is_best)",
                     standard.source);
}

int64_t projections_with_tokens(pg::Connection& db, const TokenStandard& standard, ChainId chain_id) {
  return db
      .query(R"(SELECT count(*) FROM projections p JOIN projection_tables t ON t.projection = p.name
                WHERE chain_id = $1 AND source = $2 AND t.name = $2 || '_projection_tokens')",
             chain_id, standard.source)
      .front()
      .integer(0);
}

}  // namespace

bool has_tokens_to_move(pg::Connection& db, const TokenStandard& standard, ChainId chain_id,
                        BlockNumber overdue) {
  return projections_with_tokens(db, standard, chain_id) > 1 &&
         !db.query(fmt::format("{} LIMIT 1", misplaced_tokens(standard)), chain_id, overdue).empty();
}

void show_each_token_once(pg::Connection& db, const TokenStandard& standard, ChainId chain_id,
                          BlockNumber overdue) {
  if (projections_with_tokens(db, standard, chain_id) == 0) return;
  db.query("SELECT FROM projections WHERE chain_id = $1 AND source = $2 FOR NO KEY UPDATE", chain_id,
           standard.source);
  const std::string move = fmt::format(R"(
      WITH moved AS (UPDATE {1}_projection_tokens SET shown = NOT shown WHERE (token, projection) IN ({0})
                     RETURNING token, projection, shown),
      hidden AS (DELETE FROM {2} b USING moved m
                 WHERE (b.token, b.projection) = (m.token, m.projection) AND NOT shown RETURNING b.*),
      taken AS (DELETE FROM {1}_projection_spares b USING moved m
                WHERE (b.token, b.projection) = (m.token, m.projection) AND shown RETURNING b.*),
      new_spares AS (INSERT INTO {1}_projection_spares TABLE hidden),
      new_balances AS (INSERT INTO {2} TABLE taken)
      SELECT DISTINCT projection FROM moved)",
                                       misplaced_tokens(standard), standard.source, standard.holdings);
  // The undo records name the tables that the rows were in, so a reorg of those blocks now takes a rebuild.
  for (const pg::Row& row : db.query(move, chain_id, overdue)) {
    db.query("UPDATE projections SET epoch = DEFAULT, undo_floor = greatest(undo_floor, $2) WHERE name = $1",
             row.text(0), forget_undo(db, row.text(0), max_block));
  }
}

}  // namespace ethidx::projection
