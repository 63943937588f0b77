#include "ethidx/store/catalog/functions.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/abis.hpp"
#include "ethidx/store/catalog/backlog.hpp"

namespace ethidx::store {

void register_functions(pg::Connection& db, const std::string& abi, const std::vector<std::string>& functions,
                        const std::vector<Selector>& selectors, ChainId chain_id) {
  if (functions.empty()) return;
  const int64_t changed = db.query(R"(
      UPDATE abis SET functions = $2 || ARRAY(SELECT old FROM unnest(functions) AS old WHERE old <> ALL ($2))
      WHERE name = $1 AND functions[:cardinality($2::text[])] <> $2)",
                                   abi, functions)
                              .affected();
  if (changed == 0) return;
  db.script("UPDATE abi_revision SET revision = revision + 1");
  std::vector<std::string> topics;
  topics.reserve(selectors.size());
  for (const Selector& selector : selectors) topics.push_back(to_hex(selector));
  request_redecode(db, chain_id, topics, lock_stored_blocks(db, chain_id));
}

SignaturesBySelector stored_function_signatures(pg::Connection& db, const std::vector<Selector>& selectors) {
  SignaturesBySelector found;
  for (const pg::Row& row : db.query(R"(SELECT topic, array_to_string(declarations, E'\n') FROM signatures
                                        WHERE topic = ANY ($1) AND signature IS NOT NULL)",
                                     selectors))
    found[row.hex<Selector>(0)] = row.lines(1);
  return found;
}

void remember_function_lookups(pg::Connection& db, const SignaturesBySelector& answers) {
  std::vector<Selector> selectors;
  std::vector<std::string> lists;
  for (const auto& [selector, signatures] : answers) {
    selectors.push_back(selector);
    lists.push_back(join(signatures, "\n"));
  }
  db.query(R"(INSERT INTO signatures AS old (topic, signature, declarations, origin)
              SELECT selector, list[1], list, '4byte'
              FROM unnest($1::text[], $2::text[]) AS given (selector, lines), string_to_array(lines, E'\n') AS list
              ON CONFLICT (topic) DO UPDATE
              SET signature = excluded.signature, declarations = excluded.declarations, checked_at = now()
              WHERE old.signature IS NULL)",
           selectors, lists);
}

std::vector<Selector> selectors_to_look_up(pg::Connection& db, ChainId chain_id) {
  std::vector<Selector> selectors;
  for (const pg::Row& row : db.query(R"(
      SELECT topic FROM decode_backlog LEFT JOIN signatures USING (topic)
      WHERE chain_id = $1 AND awaits_signature AND length(topic) = 10 AND signature IS NULL
        AND coalesce(checked_at < now() - interval '7 days', true)
      ORDER BY to_block - from_block DESC, topic)",
                                     chain_id))
    selectors.push_back(row.hex<Selector>(0));
  return selectors;
}

std::vector<VerifiedScope> verified_scopes(pg::Connection& db, ChainId chain_id) {
  std::vector<VerifiedScope> scopes;
  for (const pg::Row& row : db.query(R"(
      SELECT contract, c.address, from_block, until_block FROM explorer_contracts c, LATERAL (
        SELECT i.address, from_block, until_block FROM contract_implementations i
        WHERE i.chain_id = $1 AND i.implementation = c.address AND i.address <> c.address
        UNION ALL SELECT c.address, 0, NULL) AS scope (contract, from_block, until_block)
      WHERE c.chain_id = $1 AND abi IS NOT NULL ORDER BY contract, contract = c.address, from_block DESC, c.address)",
                                     chain_id)) {
    scopes.push_back({row.hex<Address>(0),
                      row.hex<Address>(1),
                      {row.integer(2), row.optional_integer(3).value_or(max_block)}});
  }
  return scopes;
}

std::string verified_abi_text(pg::Connection& db, ChainId chain_id, const Address& contract) {
  const pg::Result found =
      db.query("SELECT abi FROM explorer_contracts WHERE chain_id = $1 AND address = $2", chain_id, contract);
  return found.empty() ? "" : found.front().optional_text(0).value_or("");
}

}  // namespace ethidx::store
