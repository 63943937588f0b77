#include "filters.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::query {
namespace {

constexpr int deepest_group = 8;

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.starts_with(prefix);
  if (has_it) text.remove_prefix(prefix.size());
  return has_it;
}

std::string without_quotes(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) return std::string(text);
  std::string plain;
  for (size_t i = 1; i + 1 < text.size(); ++i) plain += text[text[i] == '\\' ? ++i : i];
  return plain;
}

std::vector<std::string_view> items_in_parentheses(std::string_view text, std::string_view example) {
  if (!text.starts_with('(') || !text.ends_with(')'))
    throw UsageError("'{}' needs parentheses, as in {}", printable(text, 60), example);
  return list_items(text.substr(1, text.size() - 2));
}

/// People paste addresses and hashes with capitals, by themselves and in arrays.
std::string with_hex_in_lower_case(std::string text) {
  for (size_t start = 0; (start = text.find("0x", start)) != std::string::npos; start += 2) {
    const size_t size =
        std::min(text.find_first_not_of("0123456789abcdefABCDEF", start + 2), text.size()) - start;
    if (size == 42 || size == 66) text.replace(start, size, to_lower(text.substr(start, size)));
  }
  return text;
}

class FilterReader {
 public:
  FilterReader(const Relation& relation, Arguments& arguments) : relation_(relation), arguments_(arguments) {}

  std::string read(std::string_view name, std::string_view value, int depth = 0) {
    std::string_view word = name;
    const bool is_negated = take_prefix(word, "not.");
    if (word != "and" && word != "or") return comparison(column_named(relation_, name), value, depth > 0);
    if (depth == deepest_group) throw UsageError("`and` and `or` may nest {} deep", deepest_group);
    std::vector<std::string> parts;
    for (const std::string_view item : items_in_parentheses(value, "or=(a.eq.1,b.eq.2)"))
      parts.push_back(member(trim(item), depth + 1));
    if (parts.empty()) throw UsageError("`{}` is empty", word);
    return fmt::format("{}({})", is_negated ? "NOT " : "", join(parts, word == "or" ? " OR " : " AND "));
  }

 private:
  std::string member(std::string_view item, int depth) {
    for (const std::string_view group : {"and(", "or(", "not.and(", "not.or("}) {
      if (item.starts_with(group))
        return read(item.substr(0, group.size() - 1), item.substr(group.size() - 1), depth);
    }
    const size_t dot = std::min(item.find('.'), item.size());
    return comparison(column_named(relation_, item.substr(0, dot)),
                      item.substr(std::min(dot + 1, item.size())), true);
  }

  std::string comparison(const Column& column, std::string_view text, bool may_be_quoted) {
    if (take_prefix(text, "not.")) return "NOT " + plain_comparison(column, text, may_be_quoted);
    return plain_comparison(column, text, may_be_quoted);
  }

  std::string plain_comparison(const Column& column, std::string_view text, bool may_be_quoted) {
    static const std::map<std::string_view, std::string_view> signs{
        {"gt.", ">"}, {"gte.", ">="}, {"lt.", "<"}, {"lte.", "<="}};
    static const std::map<std::string_view, std::string_view> signs_of_sets{
        {"cs.", "@>"}, {"cd.", "<@"}, {"ov.", "&&"}};
    const std::string name = pg::quote_identifier(column.name);
    const auto value = [&] { return may_be_quoted ? without_quotes(text) : std::string(text); };
    if (take_prefix(text, "eq.")) return is_among(column, {value()});
    if (take_prefix(text, "neq.")) return "NOT " + is_among(column, {value()});
    if (take_prefix(text, "in.")) {
      std::vector<std::string> values;
      for (const std::string_view item : items_in_parentheses(text, "in.(1,2)"))
        values.push_back(without_quotes(item));
      return is_among(column, values);
    }
    for (const auto& [word, sign] : signs) {
      if (take_prefix(text, word))
        return fmt::format("({} {} {})", name, sign, arguments_.add(as_stored(column, value())));
    }
    for (const auto& [word, sign] : signs_of_sets) {
      if (!take_prefix(text, word)) continue;
      std::vector<std::string> tests;
      for (const std::string& place : spellings_of(column, value()))
        tests.push_back(fmt::format("{} {} {}", name, sign, place));
      return fmt::format("({})", join(tests, " OR "));
    }
    for (const std::string_view word : {"like", "ilike"}) {
      if (!take_prefix(text, fmt::format("{}.", word))) continue;
      std::string pattern = value();
      std::ranges::replace(pattern, '*', '%');
      return fmt::format("({} {} {})", name, word, arguments_.add(pattern));
    }
    if (text == "is.null" || text == "is.true" || text == "is.false")
      return fmt::format("({} IS {})", name, text.substr(text.find('.') + 1));
    throw UsageError(
        "'{}' is no filter for {}; write eq, neq, gt, gte, lt, lte, like, ilike, cs, cd or ov, a dot and a "
        "value, "
        "or in.(a,b), is.null, is.true or is.false",
        printable(text, 60), column.name);
  }

  static std::string as_stored(const Column& column, const std::string& value) {
    if (column.type == "bytea" && value.starts_with("0x")) return "\\" + value.substr(1);
    return column.is_lower_case ? with_hex_in_lower_case(value) : value;
  }

  /// Addresses are stored in lower case, but a column of text may also hold a string that looks like one.
  std::vector<std::string> spellings_of(const Column& column, const std::string& value) {
    const std::string stored = as_stored(column, value);
    std::vector<std::string> places{arguments_.add(stored)};
    if (const std::string lower = with_hex_in_lower_case(stored); lower != stored)
      places.push_back(arguments_.add(lower));
    return places;
  }

  std::string is_among(const Column& column, const std::vector<std::string>& values) {
    std::vector<std::string> places;
    for (const std::string& value : values)
      std::ranges::move(spellings_of(column, value), std::back_inserter(places));
    return places.empty()
               ? "false"
               : fmt::format("({} IN ({}))", pg::quote_identifier(column.name), join(places, ", "));
  }

  const Relation& relation_;
  Arguments& arguments_;
};

}  // namespace

const Column& column_named(const Relation& relation, std::string_view name) {
  if (const Column* const column = relation.find(name)) return *column;
  std::vector<std::string> names;
  std::ranges::transform(relation.columns, std::back_inserter(names), &Column::name);
  const auto nearest = nearest_word(name, names);
  throw UsageError("{} has no column '{}'; {}", relation.name, printable(name, 60),
                   nearest ? fmt::format("did you mean {}?", *nearest) : "/api/tables lists them");
}

std::vector<std::string_view> list_items(std::string_view text) {
  std::vector<std::string_view> items;
  size_t start = 0;
  int depth = 0;
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    is_quoted ^= text[i] == '"';
    if (is_quoted) {
      i += text[i] == '\\' ? 1 : 0;
    } else if (text[i] == '(' || text[i] == '{') {
      ++depth;
    } else if (text[i] == ')' || text[i] == '}') {
      --depth;
    } else if (text[i] == ',' && depth == 0) {
      items.push_back(text.substr(start, i - start));
      start = i + 1;
    }
  }
  if (is_quoted || depth != 0) throw UsageError("'{}' leaves a quote or a bracket open", printable(text, 60));
  if (!text.empty()) items.push_back(text.substr(start));
  return items;
}

std::string filter_sql(const Relation& relation, std::string_view name, std::string_view value,
                       Arguments& arguments) {
  return FilterReader(relation, arguments).read(name, value);
}

}  // namespace ethidx::query
