#include "ethidx/query/data/relations.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::query {
namespace {

// Only native_transfers has nulls in its key, and there in the columns after the block.
std::vector<Relation> read_relations(pg::Connection& db, const std::string& condition,
                                     const std::optional<std::string>& name) {
  std::vector<Relation> relations;
  for (const pg::Row& row : db.query(fmt::format(R"(
      SELECT schema, name, kind, array_to_string(key_names, E'\n'), attname, format_type(atttypid, NULL),
             NOT attnotnull AND NOT coalesce(array_position(key_names, attname::text)
                                             <= CASE name WHEN 'native_transfers' THEN 2 ELSE 32 END, false),
             kind <> 'projection' AND attcollation = '"C"'::regcollation
      FROM served_relations s JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND NOT attisdropped,
           LATERAL (SELECT coalesce(key, ARRAY(
             SELECT k.attname::text FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS part (number, place)
             JOIN pg_attribute k ON k.attrelid = relation AND k.attnum = number
             WHERE conrelid = relation AND contype = 'p' ORDER BY place)) AS key_names OFFSET 0) AS k
      WHERE attname <> ALL (coalesce(hidden, '{{}}')) AND ({})
      ORDER BY array_position('{{projection, view, data}}', kind), name, attnum)",
                                                 condition),
                                     name)) {
    if (relations.empty() || relations.back().schema != row.view(0) || relations.back().name != row.view(1))
      relations.push_back({row.text(0), row.text(1), row.text(2), {}, row.lines(3)});
    relations.back().columns.push_back({row.text(4), row.text(5), row.boolean(6), row.boolean(7)});
  }
  return relations;
}

constexpr std::string_view has_name =
    "name IN ($1::text, split_part($1, '.', -1)) AND $1 IN (name, schema || '.' || name)";

}  // namespace

std::string Relation::quoted() const {
  return pg::quote_identifier(schema) + "." + pg::quote_identifier(name);
}

const Column* Relation::find(std::string_view column) const {
  const auto found = std::ranges::find(columns, column, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

std::vector<Relation> served_relations(pg::Connection& db) {
  return read_relations(db, "$1::text IS NULL", std::nullopt);
}

std::optional<Relation> served_relation(pg::Connection& db, const std::string& name) {
  const std::vector<Relation> found = read_relations(db, std::string(has_name), name);
  if (found.empty()) return std::nullopt;
  return found.front().kind == "view" ? found.back() : found.front();
}

std::optional<Relation> typed_view(pg::Connection& db, const std::string& name) {
  const std::vector<Relation> found = read_relations(db, fmt::format("kind = 'view' AND {}", has_name), name);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::string json_value(const std::string& value, std::string_view type) {
  if (type == "numeric") return fmt::format("to_json({}::text)", value);
  if (type == "numeric[]") return fmt::format("to_json({}::text[])", value);
  if (type == "bytea") return fmt::format("to_json('0x' || encode({}, 'hex'))", value);
  return fmt::format("to_json({})", value);
}

std::string json_object(const std::vector<Column>& columns, std::string_view alias) {
  std::vector<std::string> members;
  for (const Column& column : columns) {
    const std::string name = pg::quote_identifier(column.name);
    members.push_back(
        fmt::format("{} AS {}", json_value(fmt::format("{}.{}", alias, name), column.type), name));
  }
  return fmt::format("(SELECT row_to_json(members.*) FROM (SELECT {}) AS members)", join(members, ", "));
}

}  // namespace ethidx::query
