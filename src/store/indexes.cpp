#include "ethidx/store/indexes.hpp"

#include <future>
#include <utility>

#include "ethidx/base/log.hpp"
#include "ethidx/store/locks.hpp"

namespace ethidx::store {
namespace {

struct SecondaryIndex {
  std::string_view suffix;
  std::string_view definition;
};

constexpr std::array<SecondaryIndex, 4> secondary_indexes{{
    {"contract", "(contract_address, block_number)"},
    {"signature", "(event_signature, block_number)"},
    {"transaction", "(transaction_hash)"},
    {"time", "USING brin (block_timestamp)"},
}};

// Below this, the build is over before anyone wonders.
constexpr int64_t announced_bytes = 500 << 20;

std::string name_of(const SecondaryIndex& index, const Partition& partition) {
  return fmt::format("{}_{}", partition.name, index.suffix);
}

std::set<std::string> valid_indexes(Connection& db, const Chain& chain) {
  std::set<std::string> names;
  for (const Row& row : db.query(R"(SELECT relname FROM pg_inherits JOIN pg_index ON indrelid = inhrelid
                                    JOIN pg_class ON pg_class.oid = indexrelid
                                    WHERE inhparent = to_regclass('events_' || $1) AND indisvalid)",
                                 chain.id)) {
    names.insert(row.text(0));
  }
  return names;
}

std::vector<SecondaryIndex> missing_indexes(const Partition& partition, const std::set<std::string>& valid) {
  std::vector<SecondaryIndex> missing;
  for (const SecondaryIndex& index : secondary_indexes) {
    if (!valid.contains(name_of(index, partition))) missing.push_back(index);
  }
  return missing;
}

Result call_on_claim(Connection& db, std::string_view function, const Partition& partition) {
  return db.query(fmt::format("SELECT {}({})", function, advisory_key("$1")), "loading " + partition.name);
}

void create_index(Session session, const Partition& partition, const SecondaryIndex& index) {
  session.run([&](Connection& db) {
    // The check ends the build soon after its client is killed, so that it does not hold up the next run.
    // The builds run side by side already, and parallel workers would only add a merge.
    db.script(fmt::format(R"(SET maintenance_work_mem = '256MB'; SET client_connection_check_interval = '1s';
                             SET max_parallel_maintenance_workers = 0;
                             CREATE INDEX IF NOT EXISTS {} ON {} {})",
                          name_of(index, partition), partition.name, index.definition));
  });
}

}  // namespace

IndexKeeper::IndexKeeper(const Database& database, Chain chain, std::stop_token stop)
    : session_(database, stop), chain_(std::move(chain)), stop_(std::move(stop)) {}

void IndexKeeper::build_due(const RangeSet& loading, std::optional<BlockNumber> /*followed_from*/) {
  session_.run([&](Connection& db) {
    if (std::exchange(claimed_in_generation_, session_.generation()) != session_.generation())
      claimed_.clear();
    const std::set<std::string> valid = valid_indexes(db, chain_);
    for (const Partition& partition : existing_partitions(db, chain_)) {
      if (missing_indexes(partition, valid).empty()) continue;
      set_claim(db, partition, loading.overlaps(partition.blocks));
      // If another process is loading it, that one builds when it is done.
      if (claimed_.contains(partition.name) ||
          !call_on_claim(db, "pg_try_advisory_lock", partition).front().boolean(0)) {
        continue;
      }
      build(db, partition);
      call_on_claim(db, "pg_advisory_unlock", partition);
    }
  });
}

void IndexKeeper::set_claim(Connection& db, const Partition& partition, bool claimed) {
  if (claimed && claimed_.insert(partition.name).second)
    call_on_claim(db, "pg_advisory_lock_shared", partition);
  if (!claimed && claimed_.erase(partition.name) > 0)
    call_on_claim(db, "pg_advisory_unlock_shared", partition);
}

void IndexKeeper::build(Connection& db, const Partition& partition) {
  const int64_t bytes = db.query("SELECT pg_relation_size($1)", partition.name).front().integer(0);
  log::write(
      bytes < announced_bytes ? log::Level::debug : log::Level::info,
      fmt::format("building the indexes of blocks {} ({} MB)", to_string(partition.blocks), bytes >> 20));

  const std::vector<SecondaryIndex> missing = missing_indexes(partition, valid_indexes(db, chain_));
  for (const SecondaryIndex& index : missing) db.script("DROP INDEX IF EXISTS " + name_of(index, partition));
  std::vector<std::future<void>> builds;
  builds.reserve(missing.size());
  for (const SecondaryIndex& index : missing) {
    builds.push_back(
        std::async(std::launch::async, create_index, Session(session_.database(), stop_), partition, index));
  }
  for (std::future<void>& build : builds) build.get();
  // A private cluster stops before autovacuum would do this. A small sample serves until then.
  db.script(
      fmt::format("SET default_statistics_target = 10; "
                  "ANALYZE {} (block_number, block_timestamp, contract_address, event_signature)",
                  partition.name));
}

}  // namespace ethidx::store
