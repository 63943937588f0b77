#include "ethidx/store/coordination/claims.hpp"

#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::store {
namespace {

const std::string& process_lock() {
  static const std::string key = pg::advisory_key("'process ' || process");
  return key;
}

template <class Field>
auto column_of(const std::vector<Claim>& claims, Field field) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Field, const Claim&>>> values;
  std::ranges::transform(claims, std::back_inserter(values), field);
  return values;
}

}  // namespace

std::vector<StoredClaim> ClaimTable::exchange(const std::vector<Claim>& own) {
  // Only other processes' claims change without a notification: they age, and their process may die.
  const bool is_alone = std::ranges::all_of(last_read_, &StoredClaim::is_own);
  if (!watch_.take_change() && is_alone && own == stored_ && lock_ && lock_->is_held()) return last_read_;

  return last_read_ = session_.run([&](pg::Connection& db) {
    if (!lock_ || !lock_->is_held()) join(db);
    if (own != stored_) store(db, own);
    return read(db);
  });
}

void ClaimTable::join(pg::Connection& db) {
  stored_.clear();
  do {
    process_ = db.query("SELECT nextval('lease_processes')").front().integer(0);
    lock_.emplace(session_.database(), fmt::format("process {}", process_));
  } while (!lock_->try_hold(session_.stop_token()));
}

void ClaimTable::store(pg::Connection& db, const std::vector<Claim>& own) {
  const auto pause_left = [now = Clock::now()](const Claim& claim) {
    return to_seconds(std::max(claim.paused_until, now) - now);
  };
  db.query(
      R"(
      WITH given_up AS (DELETE FROM leases WHERE process = $1 AND rpc_id <> ALL ($3))
      INSERT INTO leases AS old (process, chain_id, rpc_id, slots, in_use, wanted, rate_wanted, for_head, paused_until)
      SELECT $1, $2, id, slots, in_use, wanted, rate, head = 1, now() + make_interval(secs => nullif(pause, 0))
      FROM unnest($3::integer[], $4::integer[], $5::integer[], $6::integer[], $7::integer[], $8::integer[], $9::float8[])
        AS claim (id, slots, in_use, wanted, rate, head, pause)
      ON CONFLICT (process, rpc_id) DO UPDATE
      SET slots = excluded.slots, in_use = excluded.in_use, wanted = excluded.wanted, for_head = excluded.for_head,
          rate_wanted = excluded.rate_wanted, paused_until = excluded.paused_until,
          since = CASE WHEN (old.slots = 0) <> (excluded.slots = 0) OR old.slots + old.wanted = 0
                       THEN now() ELSE old.since END)",
      process_, chain_id_, column_of(own, &Claim::endpoint), column_of(own, &Claim::slots),
      column_of(own, &Claim::in_use), column_of(own, &Claim::wanted), column_of(own, &Claim::rate_wanted),
      column_of(own, [](const Claim& claim) { return claim.for_head ? 1 : 0; }), column_of(own, pause_left));
  stored_ = own;
}

std::vector<StoredClaim> ClaimTable::read(pg::Connection& db) const {
  const pg::Result rows = db.query(fmt::format(R"(
      WITH ended AS MATERIALIZED (
        SELECT process FROM (SELECT DISTINCT process FROM leases WHERE chain_id = $2 AND process <> $1 OFFSET 0) AS others
        WHERE pg_try_advisory_xact_lock_shared({})),
      freed AS (DELETE FROM leases WHERE (process, rpc_id) IN (
        SELECT process, rpc_id FROM leases WHERE process IN (TABLE ended) FOR UPDATE SKIP LOCKED))
      SELECT process, rpc_id, slots, in_use, wanted, rate_wanted, for_head,
             extract(epoch FROM paused_until - now()), extract(epoch FROM now() - since)
      FROM leases WHERE chain_id = $2 AND process NOT IN (TABLE ended) ORDER BY process)",
                                               process_lock()),
                                   process_, chain_id_);
  std::vector<StoredClaim> claims;
  for (const pg::Row& row : rows) {
    const auto count = [&](int column) { return static_cast<int>(row.integer(column)); };
    const double pause = row.optional_real(7).value_or(0);
    claims.push_back({{row.integer(1), count(2), count(3), count(4), count(5), row.boolean(6),
                       pause > 0 ? Clock::now() + from_seconds(pause) : Instant()},
                      row.integer(0),
                      row.integer(0) == process_,
                      from_seconds(row.optional_real(8).value_or(0))});
  }
  return claims;
}

}  // namespace ethidx::store
