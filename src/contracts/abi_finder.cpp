#include "abi_finder.hpp"

#include "ethidx/abi/catalog.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/store/catalog/abis.hpp"
#include "ethidx/store/catalog/contract_facts.hpp"
#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::contracts {
namespace {

// The contracts of a longer list are looked up only as those of an unfiltered run are.
constexpr size_t most_named = 50;
// After the first of them, a run takes only contracts with many such logs, and slowly.
constexpr int64_t first_unnamed = 200;
constexpr int64_t undecoded_logs_of_later = 100;
constexpr Duration between_later_unnamed = 30s;
// Every process holds the ABIs of its chains in memory.
constexpr int64_t most_unnamed_per_chain = 5000;
constexpr int64_t candidates_per_step = 50;
// Each change of the ABIs holds up the writers for a moment, so several are stored together.
constexpr Duration longest_step = 2s;
constexpr Duration look_up_patience = 20s;
constexpr Duration between_checks_of_named = 1min;
constexpr Duration between_checks_of_unnamed = 1h;
/// In `proxy_kind`, where the chain could not be asked and an explorer calls the contract a proxy.
constexpr std::string_view claimed_kind = "claimed";

}  // namespace

struct AbiFinder::Subject {
  Address address{};
  BlockRange with_events;
  std::optional<std::string> proxy_kind;
  bool has_new_events = false;
  bool has_announced = false;
  bool needs_look_up = false;  ///< It has undecoded logs, and has not been looked up lately.
  int64_t undecoded = 0;
  bool was_inspected = false;
  bool lacks_history = false;  ///< The endpoints failed while its implementations were read.
};

void AbiFinder::note_named(std::span<const WatchedStream> streams) {
  for (const WatchedStream& watched : streams) {
    const auto& addresses = watched.stream->filter.addresses;
    if (!noted_streams_.insert(watched.stream->id).second || addresses.empty() ||
        addresses.size() > most_named)
      continue;
    for (const pg::Row& row : session_.run([&](pg::Connection& db) {
           return db.query(R"(SELECT named FROM unnest($2::text[]) AS named
                              WHERE NOT EXISTS (SELECT FROM abi_scopes WHERE chain_id = $1 AND address = named))",
                           chain_id_, std::vector(addresses.begin(), addresses.end()));
         }))
      memories_[row.hex<Address>(0)].is_named = true;
  }
}

std::vector<AbiFinder::Subject> AbiFinder::due_subjects(const RunState& run, bool is_last) {
  std::vector<Address> named;
  std::vector<Address> put_off;
  for (const auto& [address, memory] : memories_) {
    if (memory.is_named) named.push_back(address);
    if (memory.next_look_up > Clock::now()) put_off.push_back(address);
  }
  const pg::Result rows = session_.run([&](pg::Connection& db) {
    return db.query(R"(
        SELECT address, coalesce(first_block, 0), coalesce(last_block, -1), proxy_kind, history_due, upgrade_seen,
               needs_look_up, coalesce(undecoded, 0), inspected_at IS NOT NULL
        FROM (SELECT address, bool_or(needs_look_up) AS needs_look_up FROM (
                SELECT unnest($2::text[]) COLLATE "C", false
                UNION ALL
                SELECT address, false FROM seen_contracts
                WHERE chain_id = $1 AND inspected_at IS NOT NULL AND proxy_kind IS NOT NULL AND history_due
                UNION ALL
                (SELECT address, true FROM seen_contracts
                 WHERE chain_id = $1 AND undecoded > 0 AND undecoded >= $4 AND address <> ALL ($3)
                   AND coalesce(looked_up_at < now() - interval '7 days', true)
                   AND (SELECT count(DISTINCT address) FROM contract_implementations WHERE chain_id = $1) < $6
                 ORDER BY undecoded DESC LIMIT $5)) AS candidates (address, needs_look_up)
              GROUP BY 1) AS c
        LEFT JOIN (SELECT * FROM seen_contracts WHERE chain_id = $1) AS seen USING (address)
        ORDER BY address = ANY ($2) DESC, undecoded DESC)",
                    chain_id_, named, put_off, unnamed_count_ < first_unnamed ? 1 : undecoded_logs_of_later,
                    candidates_per_step, most_unnamed_per_chain);
  });
  std::vector<Subject> subjects;
  for (const pg::Row& row : rows) {
    const Subject subject{row.hex<Address>(0),  {row.integer(1), row.integer(2)},
                          row.optional_text(3), row.boolean(4),
                          row.boolean(5),       row.boolean(6),
                          row.integer(7),       row.boolean(8)};
    if (is_due(subject, run, is_last)) subjects.push_back(subject);
  }
  return subjects;
}

/// It also notes when one that is not will be.
bool AbiFinder::is_due(const Subject& subject, const RunState& run, bool is_last) {
  const Memory& memory = memories_[subject.address];
  const auto has_come = [&](Instant time) {
    if (time > Clock::now()) next_due_ = std::min(next_due_, time);
    return time <= Clock::now();
  };
  if (!memory.is_named && (run.spares_calls || !has_come(explorers_.ready_at() - 1s))) return false;
  if (subject.proxy_kind && subject.has_new_events &&
      (subject.has_announced || is_last || has_come(memory.next_history)))
    return true;
  if (!memory.is_named) return subject.needs_look_up && has_come(next_unnamed_);
  // A reorg or a reset may have removed what was known of it.
  const bool is_new =
      memory.lacks_code ? !subject.with_events.empty() : memory.is_inspected && !subject.was_inspected;
  return is_new || has_come(memory.next_look_up);
}

bool AbiFinder::step(const RunState& run, bool is_last) {
  next_due_ = Instant::max();
  if (explorers_.have_all_refused()) return false;
  note_named(run.streams);
  std::map<Address, store::Implementations> found;
  const Instant began = Clock::now();
  for (Subject& subject : due_subjects(run, is_last)) {
    if (Clock::now() - began > longest_step) break;
    if (is_due(subject, run, is_last)) found[subject.address] = examine(subject, run);
    Heartbeat::beat();
  }
  if (found.empty()) return false;
  session_.transaction(
      [&](pg::Connection& db) { store::set_implementations(db, chain_id_, found, newly_verified_); });
  newly_verified_.clear();
  return true;
}

store::Implementations AbiFinder::examine(Subject& subject, const RunState& run) {
  Memory& memory = memories_[subject.address];
  // The flags are cleared first, so that events which come meanwhile raise them again.
  session_.run([&](pg::Connection& db) {
    const pg::Result now = db.query(R"(
        INSERT INTO seen_contracts (chain_id, address, history_due) VALUES ($1, $2, false)
        ON CONFLICT (chain_id, address) DO UPDATE SET history_due = false, upgrade_seen = false
        RETURNING coalesce(first_block, 0), coalesce(last_block, -1))",
                                    chain_id_, subject.address);
    subject.with_events = {now.front().integer(0), now.front().integer(1)};
  });
  memory.next_history =
      Clock::now() + (memory.is_named ? std::min((Clock::now() - began_) / 4, between_checks_of_named)
                                      : between_checks_of_unnamed);
  if (!memory.is_named && subject.needs_look_up && ++unnamed_count_ >= first_unnamed)
    next_unnamed_ = Clock::now() + between_later_unnamed;
  if (!subject.was_inspected || subject.needs_look_up || (memory.is_named && !memory.is_inspected))
    inspect(subject, run);

  const bool distrusts_misses = memory.is_named && Clock::now() >= memory.next_look_up;
  const std::optional<ExplorerContract> own = look_up(subject.address, distrusts_misses);
  store::Implementations implementations =
      trace(subject, own ? own->implementations : std::vector<Address>(), run);
  bool is_answered = own && !subject.lacks_history;
  bool is_verified = !implementations.empty() || (own && own->is_verified());
  for (const store::Implementation& one : implementations) {
    const std::optional<ExplorerContract> found = look_up(one.address, distrusts_misses);
    is_answered &= found.has_value();
    is_verified &= found && found->is_verified();
  }
  if (own && own->is_verified()) implementations.insert({subject.address});

  // A new contract is often verified some minutes after its deployment.
  if (!is_answered) {
    memory.next_look_up = std::max(Clock::now() + 3s, explorers_.ready_at());
  } else if (memory.is_named) {
    if (is_verified) {
      memory.next_look_up = Instant::max();
    } else if (distrusts_misses || memory.next_look_up == Instant::max()) {
      memory.next_look_up = Clock::now() + backoff(1min, memory.misses++, 24h);
    }
  } else {
    memory.next_look_up = Clock::now() + 1h;
  }
  if (is_answered) {
    session_.run([&](pg::Connection& db) {
      db.query(
          "UPDATE seen_contracts SET undecoded = 0, looked_up_at = now() WHERE chain_id = $1 AND address = "
          "$2",
          chain_id_, subject.address);
    });
  }
  return implementations;
}

void AbiFinder::inspect(Subject& subject, const RunState& run) {
  Memory& memory = memories_[subject.address];
  try {
    const std::optional<ProxyKinds> kinds = proxies_.kinds_of(
        subject.address, std::max<BlockNumber>(0, std::min(subject.with_events.to, run.head)));
    memory.lacks_code = !kinds && subject.with_events.empty();
    if (kinds) subject.proxy_kind = kinds->empty() ? std::nullopt : std::optional(to_string(*kinds));
    memory.is_inspected = !memory.lacks_code;
  } catch (const Unanswered& failure) {
    log::debug("cannot tell whether {} is a proxy: {}", to_hex(subject.address), failure.what());
    if (!subject.proxy_kind) subject.proxy_kind = claimed_kind;
    memory.lacks_code = false;
  }
  session_.run([&](pg::Connection& db) {
    db.query(
        "UPDATE seen_contracts SET proxy_kind = $3, inspected_at = now() WHERE chain_id = $1 AND address = "
        "$2",
        chain_id_, subject.address, subject.proxy_kind);
  });
}

ProxyHistory AbiFinder::stored_history(const Subject& subject) {
  ProxyHistory history(parse_proxy_kinds(subject.proxy_kind.value()), subject.with_events);
  for (const pg::Row& row : session_.run([&](pg::Connection& db) {
         return db.query(
             R"(SELECT block_number, log_index, array_to_string(implementations, E'\n') FROM proxy_readings
                            WHERE chain_id = $1 AND address = $2)",
             chain_id_, subject.address);
       })) {
    std::set<Address> named;
    for (const std::string& text : row.lines(2)) named.insert(pg::Row::parse_stored_hex<Address>(text));
    row.integer(1) < 0 ? history.add_state(row.integer(0), named)
                       : history.add_announcement({row.integer(0), row.integer(1)}, named);
  }
  return history;
}

store::Implementations AbiFinder::trace(Subject& subject, const std::vector<Address>& claimed,
                                        const RunState& run) {
  if (!subject.proxy_kind || (subject.proxy_kind == claimed_kind && claimed.empty())) return {};
  const int64_t rollback =
      session_.run([&](pg::Connection& db) { return store::last_rollback(db, chain_id_); });
  ProxyHistory history = stored_history(subject);
  const ProxyKinds kinds = parse_proxy_kinds(*subject.proxy_kind);
  if (kinds.empty()) {
    history.add_state(max_block - 2, {claimed.begin(), claimed.end()});
    return history.implementations();
  }
  try {
    while (const std::optional<BlockNumber> block = history.block_to_read()) {
      try {
        history.add_state(*block, proxies_.implementations_of(subject.address, kinds, {*block}));
      } catch (const NoState&) {
        history.note_no_state(*block);
      }
    }
    // Without an archive node, today's implementation may be all that can be read.
    const auto states = history.needed_states();
    if (states.empty() ||
        (states.rbegin()->first < subject.with_events.to && kinds != ProxyKinds{ProxyKind::eip1167}))
      history.add_state(run.head,
                        proxies_.implementations_of(subject.address, kinds, StateAt::latest(run.head)));
  } catch (const Unanswered& failure) {
    if (!std::exchange(memories_[subject.address].has_warned, true))
      log::warning("cannot read the implementations of the proxy {} for now: {}", to_hex(subject.address),
                   failure.what());
    subject.lacks_history = true;
  }
  session_.transaction([&](pg::Connection& db) {
    store::lock_blocks(db, chain_id_, {});
    const bool has_rolled_back = store::last_rollback(db, chain_id_) != rollback;
    db.defer("DELETE FROM proxy_readings WHERE chain_id = $1 AND address = $2 AND log_index < 0", chain_id_,
             subject.address);
    for (const auto& [block, named] : history.needed_states()) {
      if (has_rolled_back && block > run.finalized) break;
      db.defer("INSERT INTO proxy_readings VALUES ($1, $2, $3, -1, $4) ON CONFLICT DO NOTHING", chain_id_,
               subject.address, block, std::vector(named.begin(), named.end()));
    }
    if (has_rolled_back)
      db.defer(
          "UPDATE seen_contracts SET history_due = true, upgrade_seen = true WHERE chain_id = $1 AND address "
          "= $2",
          chain_id_, subject.address);
  });
  return history.implementations();
}

std::optional<ExplorerContract> AbiFinder::look_up(const Address& address, bool distrusts_misses) {
  const pg::Result stored = session_.run([&](pg::Connection& db) {
    return db.query(
        R"(SELECT abi IS NOT NULL, array_to_string(implementations, E'\n'), checked_at > now() - interval '7 days'
                       FROM explorer_contracts WHERE chain_id = $1 AND address = $2)",
        chain_id_, address);
  });
  if (!stored.empty() && (stored.front().boolean(0) || (stored.front().boolean(2) && !distrusts_misses))) {
    ExplorerContract known{.abi_json = stored.front().boolean(0) ? "[]" : ""};
    for (const std::string& text : stored.front().lines(1))
      known.implementations.push_back(pg::Row::parse_stored_hex<Address>(text));
    return known;
  }
  std::optional<ExplorerContract> found =
      explorers_.look_up(address, look_up_patience, session_.stop_token());
  if (!found) return found;
  std::vector<DeclarationRecord> records;
  for (const abi::Declaration& event : found->events)
    records.push_back(abi::record_of(event, "explorer", found->name));
  session_.transaction([&](pg::Connection& db) {
    db.query(
        R"(INSERT INTO explorer_contracts AS old VALUES ($1, $2, nullif($3, ''), nullif($4, '')::json, $5, $6, $7)
                ON CONFLICT (chain_id, address) DO UPDATE
                SET name = excluded.name, abi = excluded.abi, explorer = $5, declaration_ids = $6, implementations = $7,
                    checked_at = now()
                WHERE old.abi IS NULL)",
        chain_id_, address, found->name, found->abi_json, found->explorer,
        store::store_declarations(db, records), found->implementations);
  });
  if (!found->is_verified()) return found;
  newly_verified_.insert(address);
  log::write(distrusts_misses ? log::Level::info : log::Level::debug,
             fmt::format("{} has the ABI of {}, which is {}", found->explorer, to_hex(address), found->name));
  return found;
}

}  // namespace ethidx::contracts
