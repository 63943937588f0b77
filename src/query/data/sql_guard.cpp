#include "ethidx/query/data/sql_guard.hpp"

#include <pg_query.h>

#include <boost/json.hpp>

#include "ethidx/base/embedded.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::query {
namespace {

// The parser's library writes its tree by recursion, so the length also bounds its stack.
constexpr size_t most_query_bytes = 20'000;
constexpr size_t deepest_tree = 600;

bool is_allowed_function(std::string_view name) {
  static const auto allowed = [] {
    std::set<std::string_view> names;
    for (const std::string_view line : lines_of(allowed_function_files().at(0).content)) {
      if (!line.starts_with('#')) std::ranges::copy(split(line, ' '), std::inserter(names, names.end()));
    }
    return names;
  }();
  return allowed.contains(name);
}

bool is_allowed_node(std::string_view type) {
  static const std::set<std::string_view> allowed{
      "A_ArrayExpr",  "A_Const",       "A_Expr",      "A_Indices",        "A_Indirection",   "A_Star",
      "BitString",    "BoolExpr",      "Boolean",     "BooleanTest",      "CaseExpr",        "CaseWhen",
      "CoalesceExpr", "CollateClause", "ColumnDef",   "ColumnRef",        "CommonTableExpr", "Float",
      "FuncCall",     "GroupingFunc",  "GroupingSet", "Integer",          "JoinExpr",        "List",
      "MinMaxExpr",   "NamedArgExpr",  "NullTest",    "ParamRef",         "RangeFunction",   "RangeSubselect",
      "RangeVar",     "ResTarget",     "RowExpr",     "SQLValueFunction", "SelectStmt",      "SortBy",
      "String",       "SubLink",       "TypeCast",    "WindowDef"};
  return allowed.contains(type);
}

std::string text_at(const boost::json::value& node, std::string_view pointer) {
  boost::json::error_code absent;
  const boost::json::value* const found = node.find_pointer(pointer, absent);
  return found != nullptr && found->is_string() ? found->get_string().c_str() : "";
}

int64_t number_at(const boost::json::value& node, std::string_view key, int64_t if_absent) {
  const boost::json::value* const found = node.is_object() ? node.get_object().if_contains(key) : nullptr;
  return found != nullptr && found->is_int64() ? found->get_int64() : if_absent;
}

boost::json::value parse_tree(const std::string& sql) {
  const std::shared_ptr<PgQueryParseResult> parsed(new PgQueryParseResult(pg_query_parse(sql.c_str())),
                                                   [](PgQueryParseResult* result) {
                                                     pg_query_free_parse_result(*result);
                                                     delete result;
                                                   });
  if (parsed->error != nullptr) {
    // The parser counts characters, from 1.
    int64_t offset = -1;
    for (int left = parsed->error->cursorpos; left > 0 && ++offset < std::ssize(sql);)
      left -= (sql[offset] & 0xc0) == 0x80 ? 0 : 1;
    throw BadQuery(printable(parsed->error->message), sql, offset);
  }
  boost::json::parse_options options;
  options.max_depth = deepest_tree;
  options.allow_invalid_utf8 = true;
  boost::json::error_code problem;
  boost::json::value tree = boost::json::parse(parsed->parse_tree, problem, {}, options);
  if (problem) throw BadQuery("the query is nested too deeply", sql);
  return tree;
}

class TreeChecker {
 public:
  TreeChecker(std::string_view sql, std::string_view schema, std::set<std::string>& possible_calls)
      : sql_(sql), schema_(schema), possible_calls_(possible_calls) {}

  /// A node is an object whose one key, with a capital, is its type. Its fields start in lower case.
  void check(const boost::json::value& tree) {
    if (const boost::json::array* const items = tree.if_array()) {
      for (const boost::json::value& item : *items) check(item);
    }
    if (!tree.is_object()) return;
    for (const auto& [key, inner] : tree.get_object()) {
      if (key == "intoClause" || (std::isupper(key.front()) != 0 && !is_allowed_node(key)))
        refuse_node(key, inner);
      if (key == "FuncCall") check_call(inner);
      if (key == "RangeVar") check_relation(inner);
      if (key == "ColumnRef") note_fields(inner.at("fields").as_array(), 1);
      if (key == "A_Indirection") note_fields(inner.at("indirection").as_array(), 0);
      check(inner);
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& cause, const boost::json::value& node) const {
    throw BadQuery(cause, sql_, number_at(node, "location", -1));
  }

  [[noreturn]] void refuse_node(std::string_view type, const boost::json::value& node) const {
    if (type == "LockingClause") refuse("a query may not lock rows", node);
    if (type.ends_with("Stmt") || type == "intoClause")
      refuse("only a SELECT that changes nothing is allowed", node);
    refuse(fmt::format("the construct {} is not allowed", type), node);
  }

  void check_call(const boost::json::value& call) const {
    std::vector<std::string> names;
    for (const boost::json::value& part : call.at("funcname").as_array())
      names.push_back(text_at(part, "/String/sval"));
    const bool is_in_known_schema =
        names.size() == 1 || (names.size() == 2 && (names[0] == "pg_catalog" || names[0] == schema_));
    if (!is_in_known_schema || !is_allowed_function(names.back()))
      refuse(fmt::format("the function {} is not allowed", printable(join(names, "."), 80)), call);
  }

  // They show the server's settings, and the queries of others.
  void check_relation(const boost::json::value& relation) const {
    const std::string schema = text_at(relation, "/schemaname");
    if ((schema.empty() ? text_at(relation, "/relname") : schema).starts_with("pg_") ||
        schema == "information_schema")
      refuse("system tables are not served; /api/tables lists the tables and their columns", relation);
  }

  void note_fields(const boost::json::array& fields, size_t first) {
    for (size_t i = first; i < fields.size(); ++i) {
      if (std::string name = text_at(fields[i], "/String/sval"); !name.empty() && !is_allowed_function(name))
        possible_calls_.insert(std::move(name));
    }
  }

  std::string_view sql_;
  std::string_view schema_;
  std::set<std::string>& possible_calls_;
};

}  // namespace

BadQuery::BadQuery(const std::string& cause, std::string_view sql, int64_t offset)
    : UsageError("{}{}", cause,
                 offset < 0
                     ? ""
                     : fmt::format(" (line {})", line_number(sql, std::min<size_t>(offset, sql.size())))) {}

CheckedQuery check_query(const std::string& sql, std::string_view schema) {
  if (sql.size() > most_query_bytes)
    throw BadQuery(fmt::format("the query is over {} bytes", with_commas(most_query_bytes)), sql);
  if (sql.find('\0') != std::string::npos) throw BadQuery("the query holds a NUL", sql);
  const boost::json::value tree = parse_tree(sql);
  const boost::json::array& statements = tree.at("stmts").as_array();
  if (statements.size() != 1) throw BadQuery("give one statement", sql);

  CheckedQuery checked;
  TreeChecker(sql, schema, checked.possible_calls).check(statements.front().at("stmt"));
  checked.statement = sql.substr(number_at(statements.front(), "stmt_location", 0),
                                 number_at(statements.front(), "stmt_len", std::ssize(sql)));
  return checked;
}

}  // namespace ethidx::query
