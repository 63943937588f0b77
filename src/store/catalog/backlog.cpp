#include "ethidx/store/catalog/backlog.hpp"

namespace ethidx::store {
namespace {

template <class Topic>
void add_entries(pg::Connection& db, ChainId chain_id, const std::vector<Topic>& topics,
                 bool awaits_signature, BlockRange blocks) {
  if (topics.empty() || blocks.empty()) return;
  db.query(R"(INSERT INTO decode_backlog AS old (chain_id, topic, awaits_signature, from_block, to_block)
              SELECT DISTINCT $1::bigint, unnest($2::text[]), $3::boolean, $4::bigint, $5::bigint
              ON CONFLICT (chain_id, topic, awaits_signature) DO UPDATE
              SET from_block = least(old.from_block, $4), to_block = greatest(old.to_block, $5),
                  revision = excluded.revision)",
           chain_id, topics, awaits_signature, blocks.from, blocks.to);
}

}  // namespace

void await_signatures(pg::Connection& db, ChainId chain_id, const std::vector<Hash32>& topics,
                      BlockRange blocks) {
  add_entries(db, chain_id, topics, true, blocks);
}

void await_functions(pg::Connection& db, ChainId chain_id, const std::vector<Selector>& selectors,
                     BlockRange blocks) {
  add_entries(db, chain_id, selectors, true, blocks);
}

void request_redecode(pg::Connection& db, ChainId chain_id, const std::vector<std::string>& topics,
                      BlockRange blocks) {
  add_entries(db, chain_id, topics, false, blocks);
}

std::vector<Hash32> awaited_topics(pg::Connection& db, ChainId chain_id) {
  std::vector<Hash32> topics;
  for (const pg::Row& row : db.query(
           "SELECT topic FROM decode_backlog WHERE chain_id = $1 AND awaits_signature AND length(topic) = 66",
           chain_id)) {
    topics.push_back(row.hex<Hash32>(0));
  }
  return topics;
}

std::vector<BacklogEntry> due_backlog(pg::Connection& db, ChainId chain_id) {
  std::vector<BacklogEntry> entries;
  for (const pg::Row& row : db.query(R"(SELECT topic, awaits_signature, from_block, to_block, revision
                                    FROM decode_backlog LEFT JOIN signatures USING (topic)
                                    WHERE chain_id = $1 AND (NOT awaits_signature OR signature IS NOT NULL))",
                                     chain_id)) {
    entries.push_back({row.text(0), row.boolean(1), {row.integer(2), row.integer(3)}, row.integer(4)});
  }
  return entries;
}

void advance_backlog(pg::Connection& db, const std::vector<BacklogEntry>& entries, BlockNumber done) {
  std::vector<int64_t> revisions;
  revisions.reserve(entries.size());
  for (const BacklogEntry& entry : entries) revisions.push_back(entry.revision);
  db.query("DELETE FROM decode_backlog WHERE revision = ANY ($1) AND to_block <= $2", revisions, done);
  db.query(
      "UPDATE decode_backlog SET from_block = $2::bigint + 1 WHERE revision = ANY ($1) AND from_block <= $2",
      revisions, done);
}

}  // namespace ethidx::store
