#include "ethidx/store/catalog/signature_tables.hpp"

#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/coordination/locks.hpp"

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

int32_t store_declaration(pg::Connection& db, const DeclarationRecord& record, bool is_used) {
  const Hash32 fingerprint =
      keccak256(fmt::format("{}\n{}\n{}", record.origin, record.source, record.declaration));
  const std::string key = "\\" + to_hex(fingerprint).substr(1);
  while (true) {
    const pg::Result found = db.query("SELECT id, used FROM declarations WHERE fingerprint = $1", key);
    if (!found.empty()) {
      const auto id = static_cast<int32_t>(found.front().integer(0));
      if (is_used && !found.front().boolean(1))
        db.query("UPDATE declarations SET used = true WHERE id = $1", id);
      return id;
    }
    const pg::Result added =
        db.query(R"(INSERT INTO declarations
                  (origin, source, topic, name, signature, declaration, parameters, anonymous, fingerprint, used)
                VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING RETURNING id)",
                 record.origin, record.source, record.topic, record.name, record.signature,
                 record.declaration, record.parameters_json, record.anonymous, key, is_used);
    if (!added.empty()) return static_cast<int32_t>(added.front().integer(0));
  }
}

std::vector<int32_t> SignatureTables::declaration_ids(const std::vector<DeclarationRecord>& records) {
  return session_.lock()->transaction([&](pg::Connection& db) {
    std::vector<int32_t> ids;
    ids.reserve(records.size());
    for (const DeclarationRecord& record : records) ids.push_back(store_declaration(db, record, true));
    return ids;
  });
}

std::vector<StoredSignature> SignatureTables::find(const std::vector<Hash32>& topics) {
  return session_.lock()->run([&](pg::Connection& db) {
    std::vector<StoredSignature> found;
    for (const pg::Row& row :
         db.query(R"(SELECT topic, signature, array_to_string(declarations, E'\n') FROM signatures
                                      WHERE topic = ANY ($1)
                                        AND (signature IS NOT NULL OR checked_at > now() - interval '7 days'))",
                  topics)) {
      found.push_back({row.hex<Hash32>(0), row.optional_text(1), row.lines(2)});
    }
    return found;
  });
}

void SignatureTables::remember_lookups(const std::vector<StoredSignature>& answers) {
  const Columns columns(answers);
  session_.lock()->run([&](pg::Connection& db) {
    db.query(R"(INSERT INTO signatures AS old (topic, signature, origin)
                SELECT *, '4byte' FROM unnest($1::text[], $2::text[]) ORDER BY 1
                ON CONFLICT (topic) DO UPDATE SET signature = excluded.signature, checked_at = now()
                WHERE old.signature IS NULL)",
             columns.topics, columns.signatures);
  });
}

std::vector<Hash32> SignatureTables::begin_lookups(const std::vector<Hash32>& topics) {
  const auto session = session_.lock();
  return session->run([&](pg::Connection& /*db*/) {
    std::vector<Hash32> ours;
    for (const Hash32& topic : topics) {
      const auto lock = lookups_.try_emplace(topic, session->database(), to_hex(topic)).first;
      if (lock->second.try_hold(session->stop_token())) {
        ours.push_back(topic);
      } else {
        lookups_.erase(lock);
      }
    }
    return ours;
  });
}

void SignatureTables::end_lookups(const std::vector<Hash32>& topics) {
  const auto session = session_.lock();
  for (const Hash32& topic : topics) lookups_.erase(topic);
}

int64_t import_signatures(pg::Connection& db, std::span<const StoredSignature> signatures) {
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
