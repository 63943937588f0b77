#include "ethidx/store/signature_tables.hpp"

#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/locks.hpp"

namespace ethidx::store {
namespace {

/// The signatures as parallel arrays, for `unnest`.
struct Columns {
  explicit Columns(std::span<const StoredSignature> rows) {
    for (const StoredSignature& row : rows) {
      topics.push_back(row.topic);
      signatures.push_back(row.signature);
      declarations.push_back(join(row.declarations, "\n"));
    }
  }

  std::vector<Hash32> topics;
  std::vector<std::optional<std::string>> signatures;
  std::vector<std::string> declarations;
};

}  // namespace

int32_t store_declaration(Connection& db, const DeclarationRecord& record) {
  const Hash32 fingerprint =
      keccak256(fmt::format("{}\n{}\n{}", record.origin, record.source, record.declaration));
  const std::string key = "\\" + to_hex(fingerprint).substr(1);
  while (true) {
    const Result found = db.query("SELECT id FROM declarations WHERE fingerprint = $1", key);
    if (!found.empty()) return static_cast<int32_t>(found.front().integer(0));
    db.query(R"(INSERT INTO declarations
                  (origin, source, topic, name, signature, declaration, parameters, anonymous, fingerprint)
                VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING)",
             record.origin, record.source, record.topic, record.name, record.signature, record.declaration,
             record.parameters_json, record.anonymous, key);
  }
}

int32_t SignatureTables::declaration_id(const DeclarationRecord& record) {
  return session_.lock()->run([&](Connection& db) {
    const int32_t id = store_declaration(db, record);
    db.query("UPDATE declarations SET used = true WHERE id = $1 AND NOT used", id);
    return id;
  });
}

std::vector<StoredSignature> SignatureTables::find(const std::vector<Hash32>& topics) {
  return session_.lock()->run([&](Connection& db) {
    std::vector<StoredSignature> found;
    for (const Row& row :
         db.query(R"(SELECT topic, signature, array_to_string(declarations, E'\n') FROM signatures
                                      WHERE topic = ANY ($1)
                                        AND (signature IS NOT NULL OR checked_at > now() - interval '7 days'))",
                  topics)) {
      found.push_back({row.hex<Hash32>(0), row.optional_text(1), row.lines(2)});
    }
    return found;
  });
}

void SignatureTables::remember_lookup(const StoredSignature& answer) {
  session_.lock()->run([&](Connection& db) {
    db.query(R"(INSERT INTO signatures AS old (topic, signature, origin) VALUES ($1, $2, '4byte')
                ON CONFLICT (topic) DO UPDATE SET signature = excluded.signature, checked_at = now()
                WHERE old.signature IS NULL)",
             answer.topic, answer.signature);
  });
}

bool SignatureTables::begin_lookup(const Hash32& topic) {
  return session_.lock()->run([&](Connection& db) {
    return db.query(fmt::format("SELECT pg_try_advisory_lock({})", advisory_key("$1")), topic)
        .front()
        .boolean(0);
  });
}

void SignatureTables::end_lookup(const Hash32& topic) {
  session_.lock()->run([&](Connection& db) {
    db.query(fmt::format("SELECT pg_advisory_unlock({})", advisory_key("$1")), topic);
  });
}

int64_t import_signatures(Connection& db, std::span<const StoredSignature> signatures) {
  const Columns columns(signatures);
  return db
      .query(R"(INSERT INTO signatures AS old (topic, signature, declarations, origin)
                SELECT topic, signature, string_to_array(lines, E'\n'), 'import'
                FROM unnest($1::text[], $2::text[], $3::text[]) AS given (topic, signature, lines)
                ON CONFLICT (topic) DO UPDATE
                SET signature = excluded.signature, origin = 'import', checked_at = now(),
                    declarations = old.declarations || ARRAY(
                      SELECT added FROM unnest(excluded.declarations) AS added WHERE added <> ALL (old.declarations))
                WHERE old.signature IS NULL OR NOT old.declarations @> excluded.declarations)",
             columns.topics, columns.signatures, columns.declarations)
      .affected();
}

}  // namespace ethidx::store
