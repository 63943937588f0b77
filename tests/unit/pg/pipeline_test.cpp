#include <catch2/catch.hpp>

#include "support/fresh_schema.hpp"

using namespace ethidx;
using namespace ethidx::pg;

TEST_CASE("deferred statements run in order, before the next statement or the commit") {
  Session session(fresh_schema());
  session.run([](Connection& db) {
    const std::string insert = "INSERT INTO numbers SELECT $1::integer + count(*) FROM numbers";
    db.script("CREATE TEMPORARY TABLE numbers (n integer CHECK (n < 100)); BEGIN");
    db.defer(insert, 10);
    db.defer(insert, 20);
    CHECK(db.prepared("SELECT sum(n) FROM numbers WHERE n > $1", 0).front().integer(0) == 31);
    db.defer(insert, 30);
    db.script("COMMIT");
    db.defer(insert, 40);
    CHECK(db.is_reusable());
    CHECK(db.query("SELECT sum(n) FROM numbers").front().integer(0) == 106);
    CHECK(db.query("SELECT count(*) FROM pg_prepared_statements").front().integer(0) == 2);

    const std::string skipped = "DELETE FROM numbers WHERE n = $1";
    db.script("BEGIN");
    db.defer(insert, 500);
    db.defer(skipped, 10);
    CHECK_THROWS_WITH(db.script("COMMIT"), Catch::Contains("check constraint"));
    db.script("ROLLBACK");
    CHECK(db.prepared(skipped, 10).affected() == 1);
  });
}
