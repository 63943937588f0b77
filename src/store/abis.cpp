#include "ethidx/store/abis.hpp"

#include "ethidx/store/backlog.hpp"
#include "ethidx/store/locks.hpp"
#include "ethidx/store/signature_tables.hpp"

namespace ethidx::store {
namespace {

/// The topics of the ABI's events as it is stored now. An anonymous event may have any.
std::vector<std::string> topics_of(Connection& db, const std::string& name) {
  std::vector<std::string> topics;
  for (const Row& row : db.query(R"(SELECT CASE WHEN anonymous THEN $2 ELSE topic END
                                    FROM abis JOIN declarations d ON d.id = ANY (declaration_ids) WHERE abis.name = $1)",
                                 name, any_topic)) {
    topics.push_back(row.text(0));
  }
  return topics;
}

std::vector<int32_t> store_declarations(Connection& db, const std::vector<DeclarationRecord>& events) {
  std::vector<int32_t> ids;
  ids.reserve(events.size());
  for (const DeclarationRecord& event : events) ids.push_back(store_declaration(db, event));
  return ids;
}

// Once the chain's lock is won, each write has either committed, and is requested here, or will see the new
// revision and request itself.
void redecode_where_applied(Connection& db, const std::string& name, const std::vector<std::string>& topics) {
  for (const Row& scope :
       db.query("SELECT DISTINCT chain_id FROM abi_scopes WHERE abi = $1 ORDER BY 1", name)) {
    const ChainId chain_id = scope.integer(0);
    lock_chain_alone(db, chain_id);
    const Result stored =
        db.query("SELECT min(from_block), max(to_block) FROM coverage WHERE chain_id = $1", chain_id);
    if (stored.front().is_null(0)) continue;
    request_redecode(db, chain_id, topics, {stored.front().integer(0), stored.front().integer(1)});
  }
}

}  // namespace

void require_same_subject(Connection& db, const std::string& name,
                          const std::vector<DeclarationRecord>& events, const std::set<Address>& addresses) {
  if (addresses.empty() || topics_of(db, name).empty()) return;
  const Result related =
      db.query(R"(
      SELECT FROM abis JOIN abi_scopes ON abi = name
      WHERE name = $1 AND (address IS NULL OR address = ANY ($3) OR declaration_ids <@ $2))",
               name, store_declarations(db, events), std::vector(addresses.begin(), addresses.end()));
  if (!related.empty()) return;
  throw UsageError(
      "another ABI named '{}' decodes other contracts, and this one would supersede it; rename this file",
      name);
}

void register_abi(Connection& db, const std::string& name, const std::vector<DeclarationRecord>& events,
                  ChainId chain_id, const std::set<Address>& addresses, std::optional<int64_t> factory_id) {
  db.script("SELECT FROM abi_revision FOR UPDATE");
  std::vector<std::string> topics = topics_of(db, name);
  const std::vector<int32_t> ids = store_declarations(db, events);

  std::vector<std::optional<Address>> scope(addresses.begin(), addresses.end());
  if (scope.empty()) scope.emplace_back();
  int64_t changed = db.query(R"(INSERT INTO abis VALUES ($1, $2) ON CONFLICT (name)
                                DO UPDATE SET declaration_ids = $2, updated_at = now()
                                WHERE abis.declaration_ids <> $2)",
                             name, ids)
                        .affected();
  changed += db.query("INSERT INTO abi_scopes SELECT $1, $2, unnest($3::text[]), $4 ON CONFLICT DO NOTHING",
                      name, chain_id, scope, factory_id)
                 .affected();
  if (changed == 0) return;

  db.script("UPDATE abi_revision SET revision = revision + 1");
  std::ranges::move(topics_of(db, name), std::back_inserter(topics));
  redecode_where_applied(db, name, topics);
}

std::vector<StoredAbi> load_abis(Connection& db, ChainId chain_id) {
  std::vector<StoredAbi> abis;
  for (const Row& row : db.query(R"(
      SELECT a.name,
             (SELECT string_agg(declaration, E'\n' ORDER BY array_position(a.declaration_ids, id))
              FROM declarations WHERE id = ANY (a.declaration_ids)),
             string_agg(address, E'\n')
      FROM abis a JOIN abi_scopes ON abi = a.name WHERE chain_id = $1
      GROUP BY a.name, address IS NULL ORDER BY address IS NULL, a.updated_at DESC, a.name)",
                                 chain_id)) {
    StoredAbi& abi = abis.emplace_back(StoredAbi{row.text(0), row.lines(1), {}});
    for (const std::string& address : row.lines(2))
      abi.addresses.insert(Row::parse_stored_hex<Address>(address));
  }
  return abis;
}

int64_t abi_revision(Connection& db) {
  return db.query("SELECT revision FROM abi_revision").front().integer(0);
}

}  // namespace ethidx::store
