#include <libpq-fe.h>

#include "ethidx/base/text.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::pg {

bool Row::is_null(int column) const {
  return PQgetisnull(result_, index_, column) != 0;
}

std::string_view Row::view(int column) const {
  return {PQgetvalue(result_, index_, column), static_cast<size_t>(PQgetlength(result_, index_, column))};
}

int64_t Row::integer(int column) const {
  const auto number = parse_integer(view(column));
  if (!number)
    throw Error("the database gave '{}' for the number {}", view(column), PQfname(result_, column));
  return *number;
}

std::optional<std::string> Row::optional_text(int column) const {
  return is_null(column) ? std::nullopt : std::optional(text(column));
}

std::optional<int64_t> Row::optional_integer(int column) const {
  return is_null(column) ? std::nullopt : std::optional(integer(column));
}

std::optional<double> Row::optional_real(int column) const {
  return is_null(column) ? std::nullopt : std::optional(std::stod(text(column)));
}

std::vector<std::string> Row::lines(int column) const {
  const std::vector<std::string_view> views = lines_of(view(column));
  return {views.begin(), views.end()};
}

Result::Result(pg_result* result) : result_(result, PQclear) {
  rows_.reserve(static_cast<size_t>(PQntuples(result)));
  for (int index = 0; index < PQntuples(result); ++index) rows_.emplace_back(result, index);
}

int64_t Result::affected() const {
  return parse_integer(PQcmdTuples(result_.get())).value_or(0);
}

std::vector<ResultColumn> Result::columns() const {
  std::vector<ResultColumn> all;
  all.reserve(static_cast<size_t>(PQnfields(result_.get())));
  for (int column = 0; column < PQnfields(result_.get()); ++column)
    all.push_back({PQfname(result_.get(), column), PQftype(result_.get(), column)});
  return all;
}

}  // namespace ethidx::pg
