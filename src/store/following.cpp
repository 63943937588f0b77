#include "ethidx/store/following.hpp"

#include "ethidx/store/locks.hpp"

namespace ethidx::store {

bool take_seat(Connection& db, ChainId chain_id) {
  db.script("SET idle_session_timeout = '30s'; SET synchronous_commit = off");
  return db
      .query(fmt::format("SELECT pg_try_advisory_lock({})", advisory_key("$1")),
             fmt::format("follower {}", chain_id))
      .front()
      .boolean(0);
}

void save_follow_state(Connection& db, ChainId chain_id, std::string_view state, const std::string& reason) {
  db.query(
      "UPDATE chains SET follow_state = $2, follow_reason = nullif($3, ''), followed_at = now() WHERE "
      "chain_id = $1",
      chain_id, state, reason);
}

void forget_fork(Connection& db, ChainId chain_id) {
  db.query(
      "UPDATE chains SET follow_state = 'stopped', follow_reason = NULL WHERE chain_id = $1 AND follow_state "
      "= 'forked'",
      chain_id);
}

void save_target(Connection& db, ChainId chain_id, BlockNumber target, Duration still_for) {
  db.query(R"(UPDATE chains SET target_block = nullif(greatest($2::bigint, -1), -1),
                                head_seen_at = now() - make_interval(secs => $3) WHERE chain_id = $1)",
           chain_id, target, to_seconds(still_for));
}

std::optional<BlockNumber> saved_target(Connection& db, ChainId chain_id) {
  return db.query("SELECT target_block FROM chains WHERE chain_id = $1", chain_id)
      .front()
      .optional_integer(0);
}

}  // namespace ethidx::store
