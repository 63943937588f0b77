#include "row_order.hpp"

#include <boost/json.hpp>

#include "ethidx/base/base64.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::query {

RowOrder::RowOrder(const Relation& relation, const std::vector<std::string>& key, std::string_view asked) {
  const auto add = [&](const Column& column, bool descends, bool nulls_first) {
    const std::string name = pg::quote_identifier(column.name);
    if (std::ranges::count(terms_, name, &Term::name) == 0)
      terms_.push_back({name, column.may_be_null, descends, column.may_be_null ? nulls_first : descends});
  };
  for (const std::string_view item : list_items(asked)) {
    const std::vector<std::string_view> words = split(trim(item), '.');
    const auto says = [&](std::string_view word) {
      return std::find(words.begin() + 1, words.end(), word) != words.end();
    };
    const int known =
        (says("asc") || says("desc") ? 1 : 0) + (says("nullsfirst") || says("nullslast") ? 1 : 0);
    if (known + 1 != std::ssize(words))
      throw UsageError("'{}' is no order; write a column, then .asc or .desc, then .nullsfirst or .nullslast",
                       printable(item, 60));
    add(column_named(relation, words.front()), says("desc"),
        says("nullsfirst") || (says("desc") && !says("nullslast")));
  }
  // In one direction throughout, an index can be read from end to end.
  const bool descends = !terms_.empty() && terms_.back().descends;
  for (const std::string& name : key) add(column_named(relation, name), descends, descends);
}

std::string RowOrder::sql() const {
  std::vector<std::string> parts;
  parts.reserve(terms_.size());
  for (const Term& term : terms_)
    parts.push_back(fmt::format("t.{} {} NULLS {}", term.name, term.descends ? "DESC" : "ASC",
                                term.nulls_first ? "FIRST" : "LAST"));
  return join(parts, ", ");
}

std::string RowOrder::place_sql() const {
  std::vector<std::string> parts;
  parts.reserve(terms_.size());
  for (const Term& term : terms_) parts.push_back(term.name + "::text");
  return fmt::format("array_to_json(ARRAY[{}])", join(parts, ", "));
}

std::string RowOrder::mark() const {
  return to_hex(keccak256(sql())).substr(2, 6);
}

// It has only letters that need no escape in a URL.
std::string RowOrder::cursor_at(std::string_view place) const {
  std::string cursor = to_base64(place);
  std::erase(cursor, '=');
  std::ranges::replace(cursor, '+', '-');
  std::ranges::replace(cursor, '/', '_');
  return mark() + cursor;
}

std::vector<std::optional<std::string>> RowOrder::values_in(const std::string& cursor) const {
  std::string text = cursor.starts_with(mark()) ? cursor.substr(mark().size()) : "";
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  boost::json::error_code ignored;
  const boost::json::value place = boost::json::parse(from_base64(text).value_or(""), ignored);
  std::vector<std::optional<std::string>> values;
  for (const boost::json::value& value : place.is_array() ? place.get_array() : boost::json::array())
    values.push_back(value.is_string() ? std::optional<std::string>(value.get_string().c_str())
                                       : std::nullopt);
  if (values.size() != terms_.size())
    throw UsageError("`cursor` must be the `next` of an earlier page with the same `order`");
  return values;
}

std::string RowOrder::after(const std::string& cursor, Arguments& arguments) const {
  std::vector<std::string> places;
  for (const std::optional<std::string>& value : values_in(cursor))
    places.push_back(value ? arguments.add(*value) : "");

  std::string later = "false";
  for (size_t i = terms_.size(); i-- > 0;) {
    const auto& [name, may_be_null, descends, nulls_first] = terms_[i];
    if (places[i].empty()) {
      later = fmt::format("({0} IS NULL AND {1} OR {0} IS NOT NULL AND {2})", name, later, nulls_first);
    } else {
      later = fmt::format("({0} {1} {2} OR {0} = {2} AND {3} OR {0} IS NULL AND {4})", name,
                          descends ? "<" : ">", places[i], later, may_be_null && !nulls_first);
    }
  }

  // That is exact, but of no use to an index. A comparison of the first columns as a row is.
  std::vector<std::string> names;
  for (const Term& term : terms_) {
    if (places[names.size()].empty() || (term.may_be_null && !term.nulls_first) ||
        term.descends != terms_[0].descends)
      break;
    names.push_back(term.name);
    if (term.may_be_null) break;
  }
  if (names.empty()) return later;
  places.resize(names.size());
  return fmt::format("{0} AND {1} {2} {3} AND ({4}) {2} ({5})", later, names[0],
                     terms_[0].descends ? "<=" : ">=", places[0], join(names, ", "), join(places, ", "));
}

}  // namespace ethidx::query
