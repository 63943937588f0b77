#include "ethidx/store/catalog/abis.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/backlog.hpp"
#include "ethidx/store/catalog/signature_tables.hpp"
#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::store {
namespace {

/// The topics of the ABI's events as it is stored now. An anonymous event may have any.
std::vector<std::string> topics_of(pg::Connection& db, const std::string& name) {
  std::vector<std::string> topics;
  for (const pg::Row& row : db.query(R"(SELECT CASE WHEN anonymous THEN $2 ELSE topic END
                                    FROM abis JOIN declarations d
                                      ON d.id = ANY (declaration_ids || former_declaration_ids)
                                    WHERE abis.name = $1)",
                                     name, any_topic)) {
    topics.push_back(row.text(0));
  }
  return topics;
}

/// A null address stands for every contract.
std::vector<std::optional<Address>> scope_of(const std::set<Address>& addresses) {
  std::vector<std::optional<Address>> scope(addresses.begin(), addresses.end());
  if (scope.empty()) scope.emplace_back();
  return scope;
}

void redecode_where_applied(pg::Connection& db, const std::string& name,
                            const std::vector<std::string>& topics) {
  for (const pg::Row& scope :
       db.query("SELECT DISTINCT chain_id FROM abi_scopes WHERE abi = $1 ORDER BY 1", name)) {
    request_redecode(db, scope.integer(0), topics, lock_stored_blocks(db, scope.integer(0)));
  }
}

/// The topics for which another ABI of the same contracts has another declaration. Only there do blocks
/// matter.
std::vector<std::string> contested_topics(pg::Connection& db, ChainId chain_id, const std::string& name) {
  std::vector<std::string> topics;
  for (const pg::Row& row : db.query(R"(
      WITH declared AS (SELECT a.name AS abi, CASE WHEN anonymous THEN $3 ELSE topic END AS topic, declaration
                        FROM abis a JOIN declarations d ON d.id = ANY (declaration_ids || former_declaration_ids))
      SELECT DISTINCT topic FROM declared own JOIN declared other USING (topic)
      WHERE own.abi = $2 AND other.declaration <> own.declaration AND other.abi IN (
        SELECT abi FROM abi_scopes WHERE chain_id = $1 AND abi <> $2 AND coalesce(address, '') IN (
          SELECT coalesce(address, '') FROM abi_scopes WHERE chain_id = $1 AND abi = $2)))",
                                     chain_id, name, any_topic)) {
    topics.push_back(row.text(0));
  }
  return topics;
}

/// The uses as parallel arrays for `unnest`, with an element for each address.
struct UseColumns {
  explicit UseColumns(const std::vector<AbiUse>& uses) {
    for (const AbiUse& use : uses) {
      if (use.blocks.empty()) continue;
      for (const std::optional<Address>& address : scope_of(use.addresses)) {
        names.push_back(use.name);
        addresses.push_back(address);
        factories.push_back(use.factory_id);
        blocks.push_back(fmt::format("[{},{}]", use.blocks.from, use.blocks.to));
        modes.push_back(static_cast<int>(use.mode));
      }
    }
  }

  std::vector<std::string> names;
  std::vector<std::optional<Address>> addresses;
  std::vector<std::optional<int64_t>> factories;
  std::vector<std::string> blocks;
  std::vector<int> modes;
};

}  // namespace

BlockRange lock_stored_blocks(pg::Connection& db, ChainId chain_id) {
  lock_chain_alone(db, chain_id);
  const pg::Result stored =
      db.query("SELECT min(from_block), max(to_block) FROM coverage WHERE chain_id = $1", chain_id);
  return stored.front().is_null(0) ? BlockRange{}
                                   : BlockRange{stored.front().integer(0), stored.front().integer(1)};
}

std::vector<int32_t> store_declarations(pg::Connection& db, const std::vector<DeclarationRecord>& events) {
  std::vector<int32_t> ids;
  ids.reserve(events.size());
  for (const DeclarationRecord& event : events) ids.push_back(store_declaration(db, event));
  return ids;
}

void require_same_subject(pg::Connection& db, const std::string& name,
                          const std::vector<DeclarationRecord>& events, const std::set<Address>& addresses) {
  if (addresses.empty() || topics_of(db, name).empty()) return;
  const pg::Result related =
      db.query(R"(
      SELECT FROM abis JOIN abi_scopes ON abi = name
      WHERE name = $1 AND (address IS NULL OR address = ANY ($3) OR declaration_ids <@ $2))",
               name, store_declarations(db, events), std::vector(addresses.begin(), addresses.end()));
  if (!related.empty()) return;
  throw UsageError(
      "another ABI named '{}' decodes other contracts, and this one would supersede it; rename this file",
      name);
}

void register_abi(pg::Connection& db, const std::string& name, const std::vector<DeclarationRecord>& events,
                  ChainId chain_id, const std::set<Address>& addresses, std::optional<int64_t> factory_id) {
  db.script("SELECT FROM abi_revision FOR UPDATE");
  std::vector<std::string> topics = topics_of(db, name);
  const std::vector<int32_t> ids = store_declarations(db, events);

  int64_t changed = db.query(R"(INSERT INTO abis VALUES ($1, $2, clock_timestamp()) ON CONFLICT (name)
                                DO UPDATE SET declaration_ids = $2, updated_at = excluded.updated_at,
                                former_declaration_ids = ARRAY(
                                  SELECT id FROM declarations
                                  WHERE id = ANY (abis.declaration_ids || abis.former_declaration_ids)
                                    AND log_kind NOT IN (SELECT log_kind FROM declarations WHERE id = ANY ($2))
                                  ORDER BY id)
                                WHERE abis.declaration_ids <> $2)",
                             name, ids)
                        .affected();
  changed += db.query("INSERT INTO abi_scopes SELECT $1, $2, unnest($3::text[]), $4 ON CONFLICT DO NOTHING",
                      name, chain_id, scope_of(addresses), factory_id)
                 .affected();
  if (changed == 0) return;

  db.script("UPDATE abi_revision SET revision = revision + 1");
  std::ranges::move(topics_of(db, name), std::back_inserter(topics));
  redecode_where_applied(db, name, topics);
}

// A follower's ABI has every block from its start on. When a later run gives the same contracts another ABI
// from a later block, that is an upgrade, and the older gives those blocks up.
void assign_abi_blocks(pg::Connection& db, ChainId chain_id, const std::vector<AbiUse>& uses) {
  const UseColumns columns(uses);
  if (columns.names.empty()) return;
  db.script("SELECT FROM abi_revision FOR UPDATE");
  const pg::Result changes =
      db.query(R"(
      WITH given AS (
        SELECT abi, coalesce(address, '') AS address, coalesce(factory, 0) AS factory, range_agg(blocks) AS blocks,
               bool_and(mode = $7) AS replaces, bool_and(mode = $8) AS if_none
        FROM unnest($2::text[], $3::text[], $4::integer[], $5::int8range[], $6::integer[])
          AS u (abi, address, factory, blocks, mode)
        GROUP BY 1, 2, 3),
      by_any AS (SELECT address, factory, range_agg(block) AS blocks FROM given, unnest(blocks) AS block GROUP BY 1, 2),
      planned AS (
        SELECT s.abi, a.address, a.factory, s.blocks AS old, CASE
                 WHEN g.replaces THEN g.blocks
                 WHEN g.if_none AND NOT isempty(s.blocks) THEN s.blocks
                 WHEN g.abi IS NOT NULL THEN s.blocks + g.blocks
                 WHEN upper(s.blocks) > $9 AND lower(s.blocks) < lower(a.blocks) THEN s.blocks - a.blocks
                 ELSE s.blocks END AS new
        FROM abi_scopes s
        JOIN by_any a ON (a.address, a.factory) = (coalesce(s.address, ''), coalesce(s.factory_id, 0))
        LEFT JOIN given g ON (g.abi, g.address, g.factory) = (s.abi, a.address, a.factory)
        WHERE s.chain_id = $1),
      changed AS (
        UPDATE abi_scopes s SET blocks = new FROM planned p
        WHERE s.chain_id = $1 AND new <> old
          AND (s.abi, coalesce(s.address, ''), coalesce(s.factory_id, 0)) = (p.abi, p.address, p.factory)
        RETURNING s.abi, (old - new) + (new - old) AS blocks)
      SELECT abi, min(lower(blocks)), max(upper(blocks)) - 1 FROM changed GROUP BY 1 ORDER BY 1)",
               chain_id, columns.names, columns.addresses, columns.factories, columns.blocks, columns.modes,
               static_cast<int>(BlocksMode::replace), static_cast<int>(BlocksMode::if_none), max_block);
  for (const pg::Row& change : changes) {
    const std::vector<std::string> topics = contested_topics(db, chain_id, change.text(0));
    if (topics.empty()) continue;
    db.script("UPDATE abi_revision SET revision = revision + 1");
    request_redecode(db, chain_id, topics,
                     lock_stored_blocks(db, chain_id).within({change.integer(1), change.integer(2)}));
  }
}

std::vector<StoredAbi> load_abis(pg::Connection& db, ChainId chain_id) {
  std::vector<StoredAbi> abis;
  for (const pg::Row& row : db.query(R"(
      SELECT a.name,
             (SELECT string_agg(declaration, E'\n' ORDER BY array_position(a.declaration_ids, id))
              FROM declarations WHERE id = ANY (a.declaration_ids)),
             string_agg(address, E'\n'),
             (SELECT string_agg(lower(part) || '-' || upper(part) - 1, E'\n') FROM unnest(blocks) AS part),
             (SELECT string_agg(declaration, E'\n' ORDER BY id DESC)
              FROM declarations WHERE id = ANY (a.former_declaration_ids)),
             array_to_string(a.functions, E'\n')
      FROM abis a JOIN abi_scopes ON abi = a.name WHERE chain_id = $1
      GROUP BY a.name, address IS NULL, blocks ORDER BY a.updated_at DESC, a.name, blocks)",
                                     chain_id)) {
    StoredAbi& abi =
        abis.emplace_back(StoredAbi{row.text(0), row.lines(1), {}, {}, row.lines(4), row.lines(5)});
    for (const std::string& range : row.lines(3)) {
      const std::vector<std::string_view> ends = split(range, '-');
      abi.blocks.add(BlockRange{parse_integer(ends.front()).value(), parse_integer(ends.back()).value()});
    }
    for (const std::string& address : row.lines(2))
      abi.addresses.insert(pg::Row::parse_stored_hex<Address>(address));
  }
  return abis;
}

int64_t abi_revision(pg::Connection& db) {
  return db.query("SELECT revision FROM abi_revision").front().integer(0);
}

}  // namespace ethidx::store
