// The tables and views that are served, and how their values are written as JSON.
#pragma once

#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

struct Column {
  std::string name;
  std::string type;  ///< As SQL spells it, with no length or precision.
  bool may_be_null = true;
  bool is_lower_case = false;  ///< ethidx fills it, and only with lower-case hex or names.
};

struct Relation {
  std::string schema;
  std::string name;
  std::string kind;  ///< `data`, `projection` or `view`.
  std::vector<Column> columns;
  std::vector<std::string> key;

  [[nodiscard]] std::string quoted() const;
  [[nodiscard]] const Column* find(std::string_view column) const;
};

/// Projections' tables first, then the typed views, then the rest.
std::vector<Relation> served_relations(pg::Connection& db);

/// `name` may have its schema before it. Without one, a table comes before a typed view.
std::optional<Relation> served_relation(pg::Connection& db, const std::string& name);
std::optional<Relation> typed_view(pg::Connection& db, const std::string& name);

/// SQL for a value as `json`. A `numeric` becomes a string, since readers would round it, and bytes become
/// hex.
std::string json_value(const std::string& value, std::string_view type);

/// SQL for those columns of the row `alias`, as a `json` object.
std::string json_object(const std::vector<Column>& columns, std::string_view alias);

}  // namespace ethidx::query
