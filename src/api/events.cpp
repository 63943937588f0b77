#include "aptos_events.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"
#include "event_search.hpp"
#include "routes.hpp"

namespace ethidx::api {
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

template <class Fixed>
std::optional<Fixed> hex_parameter(const Parameters& parameters, const std::string& name) {
  const auto text = parameters.text(name);
  if (!text) return std::nullopt;
  const std::string lower = to_lower(*text);
  const auto bytes = parse_hex_as<Fixed>(lower.starts_with("0x") ? lower : "0x" + lower);
  if (!bytes) throw Problem(bad_request, "`{}` must be 0x and {} hex digits", name, 2 * Fixed().size());
  return bytes;
}

std::optional<std::vector<std::string>> topics_of(const Call& call) {
  auto event = call.parameters.text("event");
  if (!event) return std::nullopt;
  if (to_lower(*event).starts_with("0x"))
    return {{to_hex(hex_parameter<Hash32>(call.parameters, "event").value())}};
  std::vector<std::string> topics;
  for (const pg::Row& row : call.db.query(
           "SELECT DISTINCT topic FROM declarations WHERE lower(name) = lower($1) OR declaration = $1",
           *event)) {
    topics.push_back(row.text(0));
  }
  if (topics.empty() && event->ends_with(')')) {
    std::erase(*event, ' ');
    topics.push_back(to_hex(keccak256(*event)));
  }
  return topics;
}

std::optional<EventKey> cursor_of(const Parameters& parameters) {
  const auto text = parameters.text("cursor");
  if (!text) return std::nullopt;
  const std::vector<std::string_view> parts = split(*text, '.');
  EventKey key{};
  for (size_t i = 0; i < key.size(); ++i) {
    const auto number = parts.size() == key.size() ? parse_integer(parts[i]) : std::nullopt;
    if (!number) throw Problem(bad_request, "`cursor` must be the `next` of an earlier page");
    key.at(i) = *number;
  }
  return key;
}

std::vector<std::string> load_rows(pg::Connection& db, ChainId chain_id, const FoundEvents& found) {
  std::string by_place;
  for (int place = 1; place <= 20; ++place) by_place += fmt::format("WHEN {0} THEN param_{0} ", place);
  std::vector<std::string> rows;
  for (const auto& [leaf, keys] : found.keys) {
    if (keys.empty()) continue;
    std::array<std::vector<int64_t>, 3> columns;
    for (const EventKey& key : keys) {
      for (size_t i = 0; i < key.size(); ++i) columns.at(i).push_back(key.at(i));
    }
    for (const pg::Row& row :
         db.query(fmt::format(rows_sql, by_place, leaf), chain_id, columns[0], columns[1], columns[2]))
      rows.push_back(row.text(0));
  }
  return rows;
}

}  // namespace

net::ServerReply get_events(const Call& call) {
  const Parameters& given = call.parameters;
  const BlockRange blocks{given.number("from_block", 0, max_block).value_or(0),
                          given.number("to_block", 0, max_block).value_or(max_block)};
  if (blocks.empty()) throw Problem(bad_request, "`from_block` is above `to_block`");
  auto chain = call.chain();
  if (!chain) {
    chain =
        call.db.query("SELECT coalesce(min(chain_id) FILTER (WHERE kind = 'evm'), max(chain_id)) FROM chains")
            .front()
            .optional_integer(0);
  }
  if (chain && is_aptos(*chain)) return get_aptos_events(call, *chain, blocks);

  EventSearch search{.blocks = blocks,
                     .contract = hex_parameter<Address>(given, "contract"),
                     .topics = topics_of(call),
                     .transaction = hex_parameter<Hash32>(given, "transaction"),
                     .descending = given.descending(),
                     .after = cursor_of(given),
                     .limit = given.limit(50)};
  if (!chain) return json_reply(R"({"chain_id":null,"events":[],"next":null,"note":null})");
  search.chain_id = *chain;

  const FoundEvents found = search_events(call.db, search);
  const auto& next = found.next;
  return json_reply(
      fmt::format(R"({{"chain_id":{},"events":[{}],"next":{},"note":{}}})", *chain,
                  join(load_rows(call.db, *chain, found), ","),
                  next ? fmt::format(R"("{}.{}.{}")", (*next)[0], (*next)[1], (*next)[2]) : "null",
                  found.note ? json_string(*found.note) : "null"));
}

}  // namespace ethidx::api
