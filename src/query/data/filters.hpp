// Reads PostgREST's filters, such as `balance=gt.0` and `or=(a.eq.1,b.is.null)`. There is no I/O here.
#pragma once

#include "ethidx/query/data/relations.hpp"

namespace ethidx::query {

/// The values of one statement. None is ever written into its text.
class Arguments {
 public:
  /// Returns its place in the statement, such as `$3`.
  std::string add(std::string value) {
    values.emplace_back(std::move(value));
    return fmt::format("${}", values.size());
  }

  std::vector<pg::Argument> values;
};

/// Throws UsageError, with the nearest name, if the relation has no such column.
const Column& column_named(const Relation& relation, std::string_view name);

/// The parts between commas that are outside parentheses and double quotes.
std::vector<std::string_view> list_items(std::string_view text);

/// SQL for one parameter of a request. Throws UsageError.
std::string filter_sql(const Relation& relation, std::string_view name, std::string_view value,
                       Arguments& arguments);

}  // namespace ethidx::query
