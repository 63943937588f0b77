#include <catch2/catch.hpp>

#include "data/row_order.hpp"
#include "ethidx/query/data/sql_guard.hpp"

using namespace ethidx;
using namespace ethidx::query;

namespace {

Relation balances() {
  return {"public",
          "balances",
          "projection",
          {{"holder", "text", false}, {"balance", "numeric", false}, {"note", "text"}},
          {"holder"}};
}

}  // namespace

TEST_CASE("a filter's values are arguments, and quotes keep a comma") {
  Arguments arguments;
  CHECK(filter_sql(balances(), "or", R"x((note.in.("a,b","c\"d"),not.and(balance.gt.1,note.is.null)))x",
                   arguments) == R"((("note" IN ($1, $2)) OR NOT (("balance" > $3) AND ("note" IS null))))");
  CHECK(arguments.values == std::vector<pg::Argument>{"a,b", "c\"d", "1"});
}

TEST_CASE("a pasted address matches in lower case, and as it is where text may have capitals") {
  const std::string pasted = "0x000000000000000000000000000000000000dEaD";
  const std::string lower = "0x000000000000000000000000000000000000dead";
  Relation table = balances();
  Arguments arguments;
  filter_sql(table, "holder", "eq." + pasted, arguments);
  table.columns[0].is_lower_case = true;
  filter_sql(table, "holder", "eq." + pasted, arguments);
  CHECK(arguments.values == std::vector<pg::Argument>{pasted, lower, lower});
}

TEST_CASE("an order ends with the key, and its cursor has a bound that an index can use") {
  const RowOrder order(balances(), {"holder"}, "balance.desc");
  CHECK(order.sql() == R"(t."balance" DESC NULLS FIRST, t."holder" DESC NULLS FIRST)");
  Arguments arguments;
  CHECK_THAT(order.after(order.cursor_at(R"(["5","~~~ÿÿÿ"])"), arguments),
             Catch::EndsWith(R"(("balance", "holder") <= ($1, $2))"));
  CHECK(arguments.values == std::vector<pg::Argument>{"5", "~~~ÿÿÿ"});
  CHECK_THROWS_AS(order.after(order.cursor_at(R"(["5"])"), arguments), UsageError);
}

TEST_CASE("a checked query loses its semicolon, and names what may be a hidden call") {
  const CheckedQuery checked =
      check_query("; select e.data, (1).pg_sleep, own.units(1, 2), e.length from events e; -- end", "own");
  CHECK(checked.statement == " select e.data, (1).pg_sleep, own.units(1, 2), e.length from events e");
  CHECK(checked.possible_calls == std::set<std::string>{"data", "pg_sleep"});
  CHECK_THROWS_AS(check_query("select own.units(1, 2)", "public"), BadQuery);
}
