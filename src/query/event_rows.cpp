#include "ethidx/query/event_rows.hpp"

#include <boost/json/parse.hpp>

namespace ethidx::query {
namespace {

constexpr std::string_view rows_sql = R"(
SELECT json_build_object(
  'chain_id', chain_id, 'block_number', block_number, 'transaction_index', transaction_index, 'log_index', log_index,
  'block_timestamp', block_timestamp, 'block_hash', block_hash, 'transaction_hash', transaction_hash,
  'contract_address', contract_address, 'event_signature', event_signature, 'event_name', event_name, 'decoding', decoding,
  'declaration', CASE WHEN d.id IS NOT NULL THEN json_build_object(
     'id', d.id, 'text', declaration, 'signature', signature, 'origin', origin, 'source', source) END,
  'parameters', (SELECT coalesce(json_agg(json_build_object(
                          'name', nullif(input ->> 'name', ''), 'type', input -> 'type', 'indexed', input -> 'indexed',
                          'value', left(value, 4096), 'truncated', coalesce(length(value) > 4096, false)) ORDER BY place), '[]')
                 FROM jsonb_array_elements(d.parameters) WITH ORDINALITY AS p (input, place),
                      LATERAL (SELECT CASE place {} ELSE extra_params ->> (place::integer - 21) END AS value) AS v
                 WHERE decoding <> 'none'),
  'topics', array_remove(ARRAY[event_signature, topic_1, topic_2, topic_3], NULL),
  'data', '0x' || encode(substring(data FOR 4096), 'hex'), 'data_bytes', octet_length(data))
FROM unnest($2::bigint[], $3::bigint[], $4::bigint[]) WITH ORDINALITY AS keys (block, transaction, log, turn),
     LATERAL (SELECT * FROM {} WHERE (chain_id, block_number, transaction_index, log_index) = ($1, block, transaction, log)
              OFFSET 0) AS e
     LEFT JOIN declarations d ON d.id = declaration_id
ORDER BY turn)";

}  // namespace

boost::json::array load_events(pg::Connection& db, ChainId chain_id, const FoundEvents& found) {
  std::string by_place;
  for (int place = 1; place <= 20; ++place) by_place += fmt::format("WHEN {0} THEN param_{0} ", place);
  boost::json::array rows;
  for (const auto& [leaf, keys] : found.keys) {
    if (keys.empty()) continue;
    std::array<std::vector<int64_t>, 3> columns;
    for (const EventKey& key : keys) {
      for (size_t i = 0; i < key.size(); ++i) columns.at(i).push_back(key.at(i));
    }
    for (const pg::Row& row :
         db.query(fmt::format(rows_sql, by_place, leaf), chain_id, columns[0], columns[1], columns[2]))
      rows.push_back(boost::json::parse(row.view(0)));
  }
  return rows;
}

}  // namespace ethidx::query
