#include "ethidx/config/block_expression.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::config;
using enum BlockExpression::Kind;

TEST_CASE("blocks are read as people write them") {
  const auto read = [](const char* text) { return parse_block_expression({text, "--from"}); };
  for (const char* text : {"18000000", "18_000_000", "18,000,000", "18M", "18m", "18000k", "0x112a880",
                           "0X112A880", " 18000000\r"}) {
    CHECK(read(text) == BlockExpression{number, 18'000'000});
  }
  CHECK(read("18.25M") == BlockExpression{number, 18'250'000});
  CHECK(read("latest") == BlockExpression{latest, 0});
  CHECK(read("latest - 1k") == BlockExpression{latest, 1000});
  CHECK(read("finalized") == BlockExpression{finalized, 0});
  CHECK(read("+1000") == BlockExpression{count, 1000});
  CHECK(read("2024-03-01") == BlockExpression{date, 1'709'251'200});
  CHECK(read("30d") == BlockExpression{age, 2'592'000});
  CHECK(read("12H") == BlockExpression{age, 43'200});
  CHECK(read("0x1d") == BlockExpression{number, 29});
  CHECK(read("deployment") == BlockExpression{deployment, 0});
}

TEST_CASE("a block that is unclear or impossible is an error that names the flag") {
  for (const char* text :
       {"", "-5", "1.5", "18.000.000", "1,5M", "18,00", "1.0000001M", "1e6", "0x", "+0", "latest+1",
        "latest-", "2024-02-30", "01/02/2024", "03-01-2024", "99999999999999999999", "M", "1.-5M"}) {
    INFO(text);
    CHECK_THROWS_WITH(parse_block_expression({text, "--to"}), Catch::StartsWith("--to: "));
  }
}
