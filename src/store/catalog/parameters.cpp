#include "ethidx/store/catalog/parameters.hpp"

#include "ethidx/pg/copy_buffer.hpp"
#include "ethidx/store/write/decoded_columns.hpp"

namespace ethidx::store {
namespace {

constexpr std::array<std::string_view, 5> kind_names{"number", "boolean", "word", "text", "json"};

/// An anonymous event's first topic may be any value, so a topic alone does not prove a parameter's type.
std::string looks_like(ValueKind kind, const std::string& text) {
  switch (kind) {
    case ValueKind::number:
      return fmt::format("octet_length({0}) <= 200 AND {0} ~ '^-?[0-9]+(?:[.][0-9]+)?$'", text);
    case ValueKind::boolean: return text + " IN ('true', 'false')";
    case ValueKind::word: return fmt::format("octet_length({}) <= 66", text);
    default: return text + " IS NOT NULL";
  }
}

}  // namespace

std::string parameter_text(size_t position) {
  return position <= param_columns ? fmt::format("param_{}", position)
                                   : fmt::format("(extra_params ->> {})", position - param_columns - 1);
}

std::string parameter_value(size_t position, ValueKind kind) {
  constexpr std::array casts{"::numeric", "::boolean", R"( COLLATE "C")", "", "::jsonb"};
  return parameter_text(position) + casts.at(static_cast<size_t>(kind));
}

std::string may_be_event(const Hash32& topic, std::string_view name, bool anonymous) {
  return anonymous ? "event_name = " + pg::quote_literal(name)
                   : fmt::format("event_signature = '{}'", to_hex(topic));
}

std::string indexed_value(const ParameterIndex& index) {
  return fmt::format(
      "CASE WHEN {} AND {} THEN {} END", may_be_event(index.topic, index.event, index.anonymous),
      looks_like(index.kind, parameter_text(index.position)), parameter_value(index.position, index.kind));
}

// A B-tree takes about 2,700 bytes.
TextLengths text_lengths(const ParameterIndex& index) {
  const std::string length = fmt::format("coalesce(octet_length({}), 0)", parameter_text(index.position));
  return {length + " <= 2000", length + " > 2000"};
}

void request_index(pg::Connection& db, ChainId chain_id, const ParameterIndex& index) {
  db.query(R"(INSERT INTO parameter_indexes (chain_id, topic, event_name, anonymous, position, kind)
              VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING)",
           chain_id, index.topic, index.event, index.anonymous, index.position,
           kind_names.at(static_cast<size_t>(index.kind)));
}

std::map<int64_t, ParameterIndex> requested_indexes(pg::Connection& db, std::optional<ChainId> chain_id) {
  std::map<int64_t, ParameterIndex> indexes;
  for (const pg::Row& row : db.query(R"(SELECT id, topic, event_name, anonymous, position, kind
                                    FROM parameter_indexes WHERE chain_id = coalesce($1, chain_id))",
                                     chain_id)) {
    indexes[row.integer(0)] = {
        row.hex<Hash32>(1), row.text(2), row.boolean(3), static_cast<size_t>(row.integer(4)),
        static_cast<ValueKind>(std::ranges::find(kind_names, row.view(5)) - kind_names.begin())};
  }
  return indexes;
}

}  // namespace ethidx::store
