// The routes that serve rows.
#include <boost/json.hpp>

#include "ethidx/base/text.hpp"
#include "ethidx/query/data/table_page.hpp"
#include "ethidx/query/status_json.hpp"
#include "routes.hpp"
#include "transaction.hpp"

namespace ethidx::api {
namespace {

boost::json::object column_json(const query::Column& column) {
  return {{"name", clean_json_string(column.name)}, {"type", column.type}};
}

boost::json::object relation_json(const query::Relation& relation) {
  return {{"name", relation.name},
          {"schema", relation.schema},
          {"kind", relation.kind},
          {"key", boost::json::array(relation.key.begin(), relation.key.end())},
          {"columns", query::array_json(relation.columns, column_json)}};
}

pg::Argument argument_of(const boost::json::value& value) {
  if (value.is_null()) return std::nullopt;
  if (const auto* const items = value.if_array()) {
    std::vector<pg::Argument> elements;
    std::ranges::transform(*items, std::back_inserter(elements), argument_of);
    return pg::array_literal(elements);
  }
  if (const double* const real = value.if_double()) {
    constexpr double most_exact = 0x1p53;
    if (std::abs(*real) >= most_exact)
      throw Problem(bad_request, "a number in `params` is too large to be exact; send it as a string");
    return pg::to_argument(*real);
  }
  if (!value.is_string()) return boost::json::serialize(value);
  if (value.get_string().find('\0') != boost::json::string::npos)
    throw Problem(bad_request, "a string in `params` holds a NUL");
  return std::string(value.get_string());
}

std::pair<std::string, std::vector<pg::Argument>> query_in(const std::string& body) {
  boost::json::error_code ignored;
  const boost::json::value json = boost::json::parse(body, ignored);
  const boost::json::value* const sql = json.find_pointer("/query", ignored);
  const boost::json::value* const params = json.find_pointer("/params", ignored);
  if (sql == nullptr || !sql->is_string() || (params != nullptr && !params->is_array()) ||
      json.get_object().size() > (params == nullptr ? 1 : 2))
    throw Problem(bad_request, R"(the body must be JSON like {{"query": "select $1", "params": [1]}})");
  std::vector<pg::Argument> arguments;
  if (params != nullptr)
    std::ranges::transform(params->get_array(), std::back_inserter(arguments), argument_of);
  return {std::string(sql->get_string()), arguments};
}

}  // namespace

net::ServerReply get_tables(const Call& call) {
  return json_reply(
      {{"rows", query::array_json(query::served_relations(call.db), relation_json)}, {"next", nullptr}});
}

net::ServerReply get_table(const Call& call) {
  const std::optional<query::Relation> relation = query::served_relation(call.db, call.table);
  if (!relation)
    throw Problem(not_found, "no table or view '{}' is served; /api/tables lists them",
                  printable(call.table, 80));
  const Parameters& given = call.parameters;
  if (relation->find("offset") == nullptr &&
      std::ranges::count(given.others, "offset", [](auto& one) { return one.first; }) > 0)
    throw Problem(bad_request, "there is no `offset`; pass a page's `next` as `cursor`");
  const query::TablePage page =
      query::read_page(call.db, *relation,
                       {given.others, given.text("select").value_or(""), given.text("order").value_or(""),
                        given.text("cursor"), given.limit()});
  return json_text_reply(fmt::format(R"({{"rows":{},"next":{}}})", page.rows,
                                     boost::json::serialize(query::or_null(page.next))));
}

net::ServerReply run_sql(query::UserSql& sql, const std::string& body, const std::stop_token& stop) {
  const auto request = query_in(body);
  query::SqlResult result;
  try {
    within_time(query::longest_user_query + 2s, stop,
                [&](const std::stop_token& own) { result = sql.run(request.first, request.second, own); });
  } catch (const query::UnfitLogin& unfit) {
    throw Problem(no_reader, "{}; use the URL that `ethidx reader NAME` prints", unfit.what());
  }
  return json_text_reply(fmt::format(R"({{"columns":{},"rows":{},"truncated":{}}})",
                                     boost::json::serialize(query::array_json(result.columns, column_json)),
                                     result.rows, result.is_truncated));
}

}  // namespace ethidx::api
