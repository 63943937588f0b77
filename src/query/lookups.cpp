#include "ethidx/query/lookups.hpp"

#include "ethidx/abi/declaration.hpp"
#include "ethidx/base/hex.hpp"

namespace ethidx::query {
namespace {

std::vector<std::string> first_column(const pg::Result& rows) {
  std::vector<std::string> texts;
  texts.reserve(rows.size());
  for (const pg::Row& row : rows) texts.push_back(row.text(0));
  return texts;
}

std::optional<int64_t> first_integer(const pg::Result& rows) {
  return rows.empty() ? std::nullopt : rows.front().optional_integer(0);
}

}  // namespace

std::optional<ChainId> find_chain(pg::Connection& db, const std::string& name_or_id) {
  return first_integer(db.query(
      "SELECT chain_id FROM chains WHERE $1 IN (chain_id::text, name) ORDER BY name = $1, 1", name_or_id));
}

std::optional<ChainId> default_chain(pg::Connection& db) {
  return first_integer(
      db.query("SELECT coalesce(min(chain_id) FILTER (WHERE kind = 'evm'), max(chain_id)) FROM chains"));
}

StoredTip stored_tip(pg::Connection& db, ChainId chain_id) {
  const pg::Result tip =
      db.query("SELECT head_block, finalized_block FROM chains WHERE chain_id = $1", chain_id);
  return {tip.front().optional_integer(0).value_or(0), tip.front().optional_integer(1).value_or(0)};
}

bool has_run(pg::Connection& db, int64_t run_id) {
  return !db.query("SELECT FROM system_metrics WHERE id = $1", run_id).empty();
}

std::vector<std::string> stream_names(pg::Connection& db) {
  return first_column(db.query("SELECT name FROM streams"));
}

std::vector<BlockRange> wanted_from(pg::Connection& db, int64_t stream_id, BlockNumber first) {
  std::vector<BlockRange> ranges;
  for (const pg::Row& row : db.query(R"(SELECT lower(part), upper(part) - 1
                                        FROM streams, unnest(wanted * int8multirange(int8range($2, NULL))) AS part
                                        WHERE id = $1)",
                                     stream_id, first))
    ranges.push_back({row.integer(0), row.integer(1)});
  return ranges;
}

std::optional<int64_t> factory_of_stream(pg::Connection& db, ChainId chain_id, const std::string& stream) {
  return first_integer(
      db.query("SELECT factory_id FROM streams WHERE chain_id = $1 AND name = $2 AND factory_id IS NOT NULL",
               chain_id, stream));
}

bool factory_starts_from(pg::Connection& db, int64_t factory_id, BlockNumber block) {
  return !db.query("SELECT FROM factories WHERE id = $1 AND from_block >= $2", factory_id, block).empty();
}

std::vector<std::string> topics_named(pg::Connection& db, const std::string& name) {
  return first_column(
      db.query("SELECT DISTINCT topic FROM declarations WHERE name = $1 AND NOT anonymous", name));
}

std::vector<std::string> topics_matching(pg::Connection& db, const std::string& text) {
  std::vector<std::string> topics = first_column(db.query(R"(
      SELECT topic FROM declarations WHERE lower(name) = lower($1) OR $1 IN (declaration, signature)
      UNION SELECT topic FROM view_names v JOIN declarations ON id = declaration_id
            WHERE v.name = regexp_replace(lower($1), '^\w*decoded\.', ''))",
                                                          text));
  if (!topics.empty() || text.find('(') == std::string::npos) return topics;
  try {
    for (const abi::Declaration& event : abi::parse_source_declaration(text))
      topics.push_back(to_hex(abi::topic_of(event)));
  } catch (const abi::SyntaxError& error) {
    throw UsageError("`event` cannot be read: {}", error.what());
  }
  return topics;
}

}  // namespace ethidx::query
