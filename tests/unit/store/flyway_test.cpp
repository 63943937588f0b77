#include "ethidx/pg/flyway.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;

TEST_CASE("checksums are Flyway's") {
  CHECK(pg::flyway_checksum("alter table migrations.test_table\nadd added_column varchar(16);") ==
        -604825677);
  CHECK(pg::flyway_checksum("") == 0);
  for (const char* text : {"SELECT 1;", "SELECT 1;\n", "\xEF\xBB\xBFSELECT 1;\r\n"})
    CHECK(pg::flyway_checksum(text) == 78787420);
  CHECK(pg::flyway_checksum("SELECT 1; \n") == -1951047511);
  for (const char* text : {"SELECT 1;\nSELECT 2;\n", "SELECT 1;\r\rSELECT 2;"})
    CHECK(pg::flyway_checksum(text) == -1665099012);
  CHECK(pg::flyway_checksum("-- contraseña\n") == 1282444626);
}

TEST_CASE("lock keys are Flyway's") {
  CHECK(pg::flyway_lock_key("public") == 77433833903597);
  CHECK(pg::flyway_lock_key("ethidx") == 77430729953842);
}

TEST_CASE("file names give versions and descriptions as in Flyway") {
  const auto migrations = pg::read_migrations({{"V10__last.sql", ""}, {"V002_1__two__words_here.sql", ""}});
  CHECK(migrations[0].version == "002.1");
  CHECK(migrations[0].description == "two  words here");
  CHECK(migrations[1].version == "10");
  CHECK(pg::parse_version("001.0") == pg::parse_version("1"));
}

TEST_CASE("no migration has what Flyway would read differently") {
  const auto migrations = pg::read_migrations(migration_files());
  REQUIRE_FALSE(migrations.empty());
  for (const pg::Migration& migration : migrations) {
    for (const char* text : {"${", "CONCURRENTLY", "\nBEGIN;", "\nCOMMIT", "FROM STDIN", "\nVACUUM"}) {
      CHECK_THAT(migration.sql, !Catch::Contains(text));
    }
  }
}
