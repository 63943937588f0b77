#include "ethidx/config/endpoint_entry.hpp"

#include <catch2/catch.hpp>

using namespace ethidx;
using namespace ethidx::config;

TEST_CASE("an entry's numbers may be written with a point or in quotes") {
  for (const char* numbers :
       {R"("slots": 2, "rate": 2.5)", R"("slots": 2.0, "rate": 25e-1)", R"("slots": "2", "rate": "2.5")"}) {
    const EndpointConfig entry =
        parse_endpoint_entry(std::string(R"({"url": "http://node.example", )") + numbers + "}");
    CHECK(entry.slots == 2);
    CHECK(entry.calls_per_second == 2.5);
  }
}

TEST_CASE("a wrong entry is skipped with its place and cause, and without its URL") {
  std::vector<std::string> warnings;
  const auto entries = parse_endpoint_file(
      R"([{"url": "http://a.example/SECRET", "rate": "2,5"}, {"url": "ftp://b.example/SECRET"}, "http://c.example",
          {"url": "http://d.example", "headers": {"X-Key": "SECRET\r\nHost: e"}}])",
      warnings);
  REQUIRE(entries.size() == 1);
  CHECK(entries[0].name == "c.example");
  REQUIRE(warnings.size() == 3);
  CHECK_THAT(warnings[0], Catch::StartsWith("entry 1: `rate`"));
  for (const std::string& warning : warnings) CHECK_THAT(warning, !Catch::Contains("SECRET"));
}

TEST_CASE("an unknown key is ignored, unless it is a misspelt limit on calls") {
  std::vector<std::string> warnings;
  const auto entries = parse_endpoint_file(
      R"([{"url": "http://a.example", "tracking": "none", "daily_calls": 5}, {"url": "http://b.example", "dailyCalls": 5}])",
      warnings);
  REQUIRE(entries.size() == 1);
  CHECK(entries[0].daily_calls == 5);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], Catch::Contains("did you mean `daily_calls`?"));
}
