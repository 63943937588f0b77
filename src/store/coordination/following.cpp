#include "ethidx/store/coordination/following.hpp"

#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::store {

bool follower_is_alive(pg::Connection& db, ChainId chain_id) {
  return !db.query("SELECT FROM chains WHERE chain_id = $1 AND follower_is_alive(chains)", chain_id).empty();
}

void save_follow_state(pg::Connection& db, ChainId chain_id, std::string_view state,
                       const std::string& reason) {
  db.query(
      R"(UPDATE chains SET follow_state = $2, follow_reason = nullif($3, ''), followed_at = now()
              FROM set_config('synchronous_commit', 'off', true) WHERE chain_id = $1)",
      chain_id, state, reason);
}

void note_fork(pg::Connection& db, ChainId chain_id, const std::string& reason) {
  if (!follower_is_alive(db, chain_id)) save_follow_state(db, chain_id, "forked", reason);
}

void forget_fork(pg::Connection& db, ChainId chain_id) {
  db.query(
      "UPDATE chains SET follow_state = 'stopped', follow_reason = NULL WHERE chain_id = $1 AND follow_state "
      "= 'forked'",
      chain_id);
}

void save_target(pg::Connection& db, ChainId chain_id, BlockNumber target, Duration still_for) {
  db.query(R"(UPDATE chains SET target_block = nullif(greatest($2::bigint, -1), -1),
                                head_seen_at = now() - make_interval(secs => $3) WHERE chain_id = $1)",
           chain_id, target, to_seconds(still_for));
}

std::optional<BlockNumber> saved_target(pg::Connection& db, ChainId chain_id) {
  return db.query("SELECT target_block FROM chains WHERE chain_id = $1", chain_id)
      .front()
      .optional_integer(0);
}

void note_orphaned(pg::Connection& db, ChainId chain_id, BlockRange heights) {
  db.query("UPDATE chains SET orphaned = range_merge(orphaned, int8range($2, $3)) WHERE chain_id = $1",
           chain_id, heights.from, heights.from + heights.size());
}

void note_regrown(pg::Connection& db, ChainId chain_id, BlockNumber head) {
  db.query(
      "UPDATE chains SET orphaned = orphaned * int8range($2, NULL, '()') WHERE chain_id = $1 AND "
      "lower(orphaned) <= $2",
      chain_id, head);
}

bool is_orphaned_height(pg::Connection& db, ChainId chain_id, BlockNumber height) {
  return !db.query(
                "SELECT FROM chains WHERE chain_id = $1 AND orphaned @> $2::bigint AND "
                "follower_is_alive(chains)",
                chain_id, height)
              .empty();
}

}  // namespace ethidx::store
