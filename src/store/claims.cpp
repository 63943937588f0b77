#include "ethidx/store/claims.hpp"

#include "ethidx/store/locks.hpp"

namespace ethidx::store {
namespace {

const std::string& process_lock() {
  static const std::string key = advisory_key("'process ' || process");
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
  return session_.run([&](Connection& db) {
    if (joined_in_generation_ != session_.generation()) join(db);
    if (own != stored_) store(db, own);
    return read(db);
  });
}

void ClaimTable::join(Connection& db) {
  db.script("SET idle_session_timeout = '15s'");
  process_ =
      db.query(fmt::format("SELECT process, pg_advisory_lock({}) FROM nextval('lease_processes') AS process",
                           process_lock()))
          .front()
          .integer(0);
  joined_in_generation_ = session_.generation();
  stored_.clear();
}

void ClaimTable::store(Connection& db, const std::vector<Claim>& own) {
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

std::vector<StoredClaim> ClaimTable::read(Connection& db) const {
  const Result rows = db.query(fmt::format(R"(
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
  for (const Row& row : rows) {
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
